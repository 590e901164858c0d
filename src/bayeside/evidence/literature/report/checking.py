"""The section that a literature model adds to a validation."""

import pandas as pd

from bayeside.evidence.literature.checking import Checked
from bayeside.evidence.literature.figures import bands_chart
from bayeside.evidence.literature.report.wording import spans
from bayeside.report.content import Figure, ReportTable, Section
from bayeside.report.formatting import percent
from bayeside.report.performance import WORDING

MEASURES = ("auc", "brier", "calibration_intercept", "calibration_slope")


def bands_section(random: Checked, fixed: Checked) -> Section:
    data = random.bands.assign(fixed_effect=fixed.bands["predicted"])
    text = data.loc[:, "predicted":].map(percent)
    # What was counted, unlike a risk, can be none or all.
    observed = data.filter(like="observed")
    text[observed.columns] = observed.map(lambda x: percent(x) if 0 < x < 1 else f"{x:.0%}")
    scores = data[["score_from", "score_to"]].round().astype(int).astype(str)
    seen = spans(text["observed_low"], text["observed_high"])
    shown = pd.DataFrame(
        {
            "Score": scores.apply(lambda ends: " to ".join(ends.unique()), axis=1),
            "Events": data["events"].astype(str) + " of " + data["n"].astype(str),
            "Observed": text["observed"] + " (" + seen + ")",
            "Predicted": text["predicted"] + " (" + spans(text["low"], text["high"]) + ")",
            "In a new setting": spans(text["predictive_low"], text["predictive_high"]),
            "Fixed effect": text["fixed_effect"],
        }
    )
    names = [WORDING[name][0] for name in MEASURES]
    names += ["Grouped chi-square", "Johnson's chi-square"]
    fits = pd.DataFrame(
        {"Measure": names, "This model": _figures(random), "Fixed-effect score": _figures(fixed)}
    )
    return Section(
        "Observed and predicted risk by score",
        [
            "A factor that was not recorded adds the points to be expected of such a patient.",
            Figure("score_bands", "Risk in each band of the score.", bands_chart(data)),
            ReportTable("score_bands", "The same bands, with 95% intervals.", data, shown),
            ReportTable(
                "goodness_of_fit",
                "Beside the score that ignores differences between studies.",
                fits,
            ),
            "A small p, or Johnson's test rejecting in many more than 5% of draws, says that the "
            "risks are wrong for these patients. Passing does not say that they are useful: a "
            "model that gives everyone the overall risk passes both tests. Judge by the AUC and "
            "the calibration.",
        ],
    )


def _figures(found: Checked) -> list[str]:
    grouped, johnson = found.grouped, found.johnson
    p = "p < 0.001" if grouped.p < 0.001 else f"p = {grouped.p:.3f}"
    return [
        *(f"{found.performance[name]:.2f}" for name in MEASURES),
        f"{grouped.statistic:,.1f} on {grouped.df} df, {p}",
        f"median {johnson.median:,.1f} on {johnson.df} df; rejects in "
        f"{johnson.share_rejecting:.0%} of draws",
    ]
