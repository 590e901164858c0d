"""What several folders of tests ask of a frame of risks."""

from scipy.special import logit


def widths(risks):
    """Of the intervals, in log-odds."""
    return (logit(risks["high"]) - logit(risks["low"])).to_numpy()
