"""What was done in this run, and what was scaled down."""

from bayeside.core.messages import counted, series
from bayeside.evidence.cohort.analysis import Analysis
from bayeside.evidence.cohort.effort import BOOTSTRAPS, DRAWS, REPEATS
from bayeside.evidence.cohort.options import CohortOptions
from bayeside.report.content import Block, Bullets, Section
from bayeside.validation.resampling import FOLDS

GAPS = (
    "No patient was dropped for a missing input. A risk is averaged over the values that the "
    "missing inputs could have, given the known ones."
)
TUNED = {
    "logistic": "L2 logistic regression (penalty tuned by inner cross-validation)",
    "forest": "a random forest (500 trees, leaf size tuned by inner cross-validation)",
    "svm": "an RBF support vector machine (cost and gamma tuned by inner cross-validation)",
}


def methods_section(analysis: Analysis) -> Section:
    blocks: list[Block] = [model_in_words(analysis), GAPS, validation_in_words(analysis)]
    options = CohortOptions.of(analysis.enrolment.study)
    if analysis.effort.rival_repeats and options.comparators:
        rivals = series(TUNED[kind] for kind in dict.fromkeys(options.comparators))
        after = ", each after recursive feature elimination" * options.eliminate_features
        blocks.append(
            f"Comparators: {rivals}{after}. Their gaps were filled with the training median, or "
            "with a category's training shares."
        )
    if reduced := scaled_down(analysis):
        blocks += ["Scaled down in this run:", Bullets(reduced)]
    return Section("How this was done", blocks)


def model_in_words(analysis: Analysis) -> str:
    recipe = analysis.enrolment.recipe
    if recipe.method == "additive":
        text = (
            "The model is a Bayesian network. An outcome's log-odds is a sum of one shrunken term "
            "per input, which for a measurement is a smooth curve. Tables link the inputs."
        )
    else:
        text = (
            "The model is a Bayesian network of tables in three tiers: inputs, intermediate states "
            "and outcomes. Measurements are cut at the study's thresholds, or else at their "
            f"median, and {CohortOptions.of(recipe.study).smoothing:g} is added to every count."
        )
    text += " Implication rules and the PC algorithm propose the tables' arcs, and BIC decides."
    if len(analysis.model.inputs) < len(recipe.inputs):
        text += (
            f" Forward selection kept {len(analysis.model.inputs)} of {len(recipe.inputs)} "
            "candidate inputs, aiming at the risks of an additive model that has them all."
        )
    return text


def validation_in_words(analysis: Analysis) -> str:
    effort = analysis.effort
    text = (
        f"Validation was by stratified {FOLDS}-fold cross-validation "
        f"({counted(effort.repeats, 'repeat')}, seed {analysis.seed}). Cuts, curves, arcs, tables, "
        "weights, any choice of inputs and the cut-off were all learned within each fold."
    )
    if effort.bootstraps:
        text += f" The model was also rebuilt on {effort.bootstraps:,} bootstrap resamples."
    return text


def scaled_down(analysis: Analysis) -> list[str]:
    """Each way in which this run did less than the full study."""
    effort, options = analysis.effort, CohortOptions.of(analysis.enrolment.study)
    if effort.quick:
        return [
            "This was a quick run: one round of cross-validation, and no outside comparators, "
            "stress tests or bootstrap. The model is the same as in a full run."
        ]
    parts = (
        ("Repeats of cross-validation", effort.repeats, REPEATS[0], options.repeats),
        ("Bootstrap resamples", effort.bootstraps, BOOTSTRAPS[0], options.bootstraps),
        ("Draws for each stress test", effort.draws, DRAWS[0], None),
    )
    said = [
        f"{what}: {done:,} instead of {full:,}, "
        + ("because of the cohort's size." if asked is None else "as set for this run.")
        for what, done, full, asked in parts
        if done < full
    ]
    if min(effort.rival_repeats, effort.short_repeats) < effort.repeats:
        said.append(
            f"To save time, comparators had {effort.rival_repeats} of the {effort.repeats} repeats "
            f"of cross-validation, and shorter models had {effort.short_repeats}."
        )
    if analysis.sampled < (patients := analysis.enrolment.flow.kept):
        said.append(
            "Outside comparators, stress tests and the instability plot used a stratified sample "
            f"of {analysis.sampled:,} of the {patients:,} patients. To meet the comparators, the "
            "model was cross-validated on that sample too."
        )
    return said
