"""Behavioural tests: experiments, measures, human data and fitness functions."""
