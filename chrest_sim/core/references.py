"""The works that reports cite."""

GOBET_2001 = (
    "Gobet, F., Lane, P. C. R., Croker, S., Cheng, P. C-H., Jones, G., Oliver, I. & Pine, J. M. "
    "(2001). Chunking mechanisms in human learning. Trends in Cognitive Sciences, 5, 236-243."
)
HANSEN_2016 = "Hansen, N. (2016). The CMA evolution strategy: a tutorial. arXiv:1604.00772."
LANE_GOBET_2005 = (
    "Lane, P. C. R. & Gobet, F. (2005). Discovering predictive variables when evolving cognitive "
    "models."
)
MCCLELLAND_RUMELHART_1988 = (
    "McClelland, J. L. & Rumelhart, D. E. (1988). Explorations in Parallel Distributed Processing: "
    "A Handbook of Models, Programs, and Exercises. Cambridge, MA: MIT Press."
)
MEDIN_SCHAFFER_1978 = (
    "Medin, D. L. & Schaffer, M. M. (1978). Context theory of classification learning. "
    "Psychological Review, 85, 207-238."
)
NOSOFSKY_1986 = (
    "Nosofsky, R. M. (1986). Attention, similarity, and the identification-categorization "
    "relationship. Journal of Experimental Psychology: General, 115, 39-57."
)
RITTER_1991 = (
    "Ritter, F. E. (1991). Towards fair comparisons of connectionist algorithms through "
    "automatically optimized parameter sets. Proceedings of the Annual Conference of the Cognitive "
    "Science Society, 877-881."
)
SMITH_MINDA_2000 = (
    "Smith, J. D. & Minda, J. P. (2000). Thirty categorization results in search of a model. "
    "Journal of Experimental Psychology: Learning, Memory, and Cognition, 26, 3-27."
)
JANSEN_1999 = (
    "Jansen, M. J. W. (1999). Analysis of variance designs for model output. Computer Physics "
    "Communications, 117, 35-43."
)
LIU_OWEN_2006 = (
    "Liu, R. & Owen, A. B. (2006). Estimating mean dimensionality of analysis of variance "
    "decompositions. Journal of the American Statistical Association, 101, 712-721."
)
KRUSCHKE_1992 = (
    "Kruschke, J. K. (1992). ALCOVE: An exemplar-based connectionist model of category learning. "
    "Psychological Review, 99, 22-44."
)
NOSOFSKY_1994 = (
    "Nosofsky, R. M., Gluck, M. A., Palmeri, T. J., McKinley, S. C. & Glauthier, P. (1994). "
    "Comparing models of rule-based classification learning: A replication and extension of "
    "Shepard, Hovland, and Jenkins (1961). Memory & Cognition, 22, 352-369."
)
LOVE_2004 = (
    "Love, B. C., Medin, D. L. & Gureckis, T. M. (2004). SUSTAIN: A network model of category "
    "learning. Psychological Review, 111, 309-332."
)
GLUCK_BOWER_1988 = (
    "Gluck, M. A. & Bower, G. H. (1988). Evaluating an adaptive network model of human learning. "
    "Journal of Memory and Language, 27, 166-195."
)
