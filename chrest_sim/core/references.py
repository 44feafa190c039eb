"""The works that several parts cite. A theory lists its own ``references``."""

HANSEN_2016 = "Hansen, N. (2016). The CMA evolution strategy: a tutorial. arXiv:1604.00772."
LANE_GOBET_2005 = (
    "Lane, P. C. R. & Gobet, F. (2005). Discovering predictive variables when evolving cognitive "
    "models. Proceedings of the Third International Conference on Advances in Pattern "
    "Recognition. Springer."
)
MARQUARDT_1963 = (
    "Marquardt, D. W. (1963). An algorithm for least-squares estimation of nonlinear parameters. "
    "Journal of the Society for Industrial and Applied Mathematics, 11, 431-441."
)
RITTER_1991 = (
    "Ritter, F. E. (1991). Towards fair comparisons of connectionist algorithms through "
    "automatically optimized parameter sets. Proceedings of the Annual Conference of the Cognitive "
    "Science Society, 877-881."
)
JANSEN_1999 = (
    "Jansen, M. J. W. (1999). Analysis of variance designs for model output. Computer Physics "
    "Communications, 117, 35-43."
)
LIU_OWEN_2006 = (
    "Liu, R. & Owen, A. B. (2006). Estimating mean dimensionality of analysis of variance "
    "decompositions. Journal of the American Statistical Association, 101, 712-721."
)
