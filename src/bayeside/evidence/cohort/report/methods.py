"""What was done in this run: in words, and as a reporting checklist after TRIPOD+AI.

Collins, Moons, Dhiman and others (2024), BMJ 385:e078378. The topics are paraphrased.
"""

from collections.abc import Callable

from bayeside import __version__
from bayeside.core.messages import Message, series
from bayeside.evidence.cohort.analysis import BOOTSTRAPS, DRAWS, REPEATS, Analysis
from bayeside.evidence.cohort.options import CohortOptions
from bayeside.evidence.cohort.report.comparison import grouping_label
from bayeside.evidence.cohort.report.verdict import event_in_words
from bayeside.evidence.cohort.report.wording import Subject, headed, share, subjects
from bayeside.report.content import Block, Bullets, ReportTable, Section
from bayeside.report.formatting import percent
from bayeside.study import in_language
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
    if analysis.effort.comparator_repeats and options.comparators:
        comparators = series(TUNED[kind] for kind in dict.fromkeys(options.comparators))
        after = ", each after recursive feature elimination" * options.eliminate_features
        blocks.append(
            f"Comparators: {comparators}{after}. Their gaps were filled with the training median "
            "or mode."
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
        f"({Message('cohort.count.repeats', count=effort.repeats)}, "
        f"seed {analysis.seed}). Cuts, curves, arcs, tables, "
        "weights, any choice of inputs and the cut-off were all learned within each fold."
    )
    if effort.bootstraps:
        text += f" The model was also rebuilt on {effort.bootstraps:,} bootstrap resamples."
    return text


def scaled_down(analysis: Analysis) -> list[Message]:
    """Each way in which this run did less than the full study."""
    effort, options = analysis.effort, CohortOptions.of(analysis.enrolment.study)
    if effort.quick:
        return [Message("cohort.effort.quick")]
    said = []
    for what, done, full, asked in (
        ("cohort.effort.repeats", effort.repeats, REPEATS[0], options.repeats),
        ("cohort.effort.bootstraps", effort.bootstraps, BOOTSTRAPS[0], options.bootstraps),
        ("cohort.effort.draws", effort.draws, DRAWS[0], None),
    ):
        code = "cohort.effort.by_size" if asked is None else "cohort.effort.as_set"
        said += [Message(code, what=Message(what), done=done, full=full)] * (done < full)
    fewer = {"comparators": effort.comparator_repeats, "shorter": effort.short_repeats}
    if min(fewer.values()) < effort.repeats:
        said.append(Message("cohort.effort.fewer_repeats", None, repeats=effort.repeats, **fewer))
    if analysis.sampled < (patients := analysis.enrolment.flow.kept):
        said.append(Message("cohort.effort.sampled", sampled=analysis.sampled, patients=patients))
    return said


BLANK = "☐ For the authors to complete"
TOPICS = {
    "1": "Title",
    "2": "Abstract",
    "3a": "Background and existing models",
    "3b": "Target population and intended use",
    "3c": "Known health inequalities",
    "4": "Objectives",
    "5": "Source and dates of the data",
    "6": "Setting, eligibility and treatments",
    "7": "Data preparation",
    "8a": "Outcome: definition and time horizon",
    "8b–c": "Outcome: assessors and blinding",
    "9a": "Choice of predictors",
    "9b–c": "Predictors: how and when measured, and by whom",
    "10": "Sample size",
    "11": "Missing data",
    "12a–c": "Model building and internal validation",
    "12d": "Differences between centres",
    "12e": "Measures of performance",
    "12f–g": "Updating, and how predictions are calculated",
    "13": "Class imbalance",
    "14": "Fairness",
    "15": "Model output",
    "16": "Training against evaluation data",
    "17": "Ethical approval",
    "18a–e": "Funding, conflicts, protocol, registration and data sharing",
    "18f": "Code",
    "19": "Patient and public involvement",
    "20": "Participants",
    "21": "Numbers in each analysis",
    "22": "Model specification",
    "23": "Performance",
    "24": "Results of updating",
    "25": "Interpretation",
    "26": "Limitations",
    "27a": "Poor or missing inputs in use",
    "27b–c": "Users' expertise, and next steps",
}


def tripod_section(analysis: Analysis) -> Section:
    facts = _facts(analysis)
    data = headed(
        ((n, topic, facts.get(n, "")) for n, topic in TOPICS.items()), "Item", "Topic", "This study"
    )
    caption = (
        "What this run can state for a TRIPOD+AI report. Topics are abridged; submit the official "
        "checklist, from tripod-statement.org."
    )
    shown = data.replace({"This study": {"": BLANK}})
    return Section("Appendix: TRIPOD+AI", [ReportTable("tripod_ai", caption, data, shown)])


def _facts(analysis: Analysis) -> dict[str, str]:
    enrolment, study, flow = analysis.enrolment, analysis.enrolment.study, analysis.enrolment.flow

    def each(say: Callable[[Subject], object]) -> str:
        several = len(analysis.outcomes) > 1
        return " ".join(f"{s.label}: " * several + str(say(s)) for s in subjects(analysis))

    groups = subjects(analysis)[0].found.subgroups
    examined = series(grouping_label(name, study) for name in groups["variable"].unique())
    return {
        "1": in_language(study.title),
        "3b": in_language(study.population),
        "7": f"Columns set aside: {len(enrolment.set_aside)}. Variables derived: "
        f"{len(study.derived)}. See “The patients”.",
        "8a": f"{each(event_in_words)} {BLANK}: its time horizon, and how it was assessed.",
        "9a": f"All {len(enrolment.recipe.inputs)} eligible variables were candidates. Outcomes, "
        "their declared ingredients and variables declared as known later were not eligible.",
        "10": each(
            lambda s: (
                f"{s.found.performance.n:,} patients; Riley's criteria, applied afterwards, "
                f"ask for {s.found.sample_size.needed:,}."
            )
        ),
        "11": f"{share(float(enrolment.gaps.to_numpy().mean()))} of input values were missing. "
        + GAPS,
        "12a–c": f"{model_in_words(analysis)} {validation_in_words(analysis)}",
        "12e": "AUC, Brier score, log loss, calibration, net benefit, and accuracy at a cut-off.",
        "12f–g": "No earlier model was updated. Risks come from exact inference in the network.",
        "13": "The model uses no resampling or weighting of classes.",
        "14": f"Performance is given by {examined}. No adjustment was made." * bool(examined),
        "15": "A risk with a 95% credible interval. "
        + each(lambda s: f"Youden's cut-off is about {percent(s.found.performance.cutoff)}."),
        "16": "The same patients, by cross-validation. There was no external evaluation.",
        "18f": f"Bayeside {__version__}, under the MIT licence; seed {analysis.seed}.",
        "20": f"Of {flow.read:,} rows, {flow.excluded:,} were excluded, {flow.without_outcome:,} "
        f"had no outcome and {flow.kept:,} were studied. See “The patients”.",
        "21": each(
            lambda s: (
                f"{s.found.performance.events:,} events in {s.found.performance.n:,} patients."
            )
        ),
        "22": "model.json holds every parameter.",
        "23": each(
            lambda s: (
                f"AUC {s.found.performance['auc']:.2f}; calibration slope "
                f"{s.found.performance['calibration_slope']:.2f}."
            )
        ),
        "24": "Does not apply.",
        "27a": "A missing input is averaged over. A value outside a declared range is refused.",
    }
