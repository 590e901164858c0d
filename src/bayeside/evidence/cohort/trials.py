"""The model, its card, shorter forms and comparators, cross-validated on one set of folds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from bayeside.core.arrays import Floats, Integers
from bayeside.core.logistic import expit, logit
from bayeside.core.messages import Message
from bayeside.evidence.cohort.horizons import suits_tables
from bayeside.evidence.cohort.options import CohortOptions
from bayeside.evidence.cohort.recipe import Recipe
from bayeside.model import RiskModel, Target
from bayeside.model.outcome import Outcome
from bayeside.model.points import scorecards
from bayeside.model.rows import Rows
from bayeside.model.sites import SITE, Baselines
from bayeside.validation.comparison import Comparison, compare
from bayeside.validation.resampling import GROUP, Fit, Scored, Scorer, cross_validate

SHORT_SIZES = (1, 2, 3, 4, 6, 8, 12, 20)


@dataclass(frozen=True, eq=False)
class Trials:
    frame: pd.DataFrame
    outcomes: Mapping[str, Outcome]
    folds: Integers
    jobs: int

    def first(self, repeats: int) -> "Trials":
        return replace(self, folds=self.folds[:repeats])

    def among(self, rows: Integers) -> "Trials":
        outcomes = {name: values[rows] for name, values in self.outcomes.items()}
        return Trials(self.frame.iloc[rows], outcomes, self.folds[:, rows], self.jobs)

    def run(self, fit: Fit, label: Message) -> dict[str, Scored]:
        return self._run(fit, self.outcomes, label)

    def with_cards(self, recipe: Recipe) -> list[Mapping[str, Scored]]:
        """The risks of the model, and of the card and the short score made from each fold's."""
        return self._forms(partial(_model_and_cards, recipe), 3, Message("core.stage.folds"))

    def against_comparators(
        self, recipe: Recipe, scored: Mapping[str, Scored], rows: Integers, repeats: int, seed: int
    ) -> dict[str, dict[str, Comparison]]:
        """The other method meets the model on everyone, and each comparator on `rows`."""
        other = replace(recipe, method="tables" if recipe.method == "additive" else "additive")
        pairs: dict[str, tuple[Mapping[str, Scored], Mapping[str, Scored]]] = {}
        if suits_tables(recipe.targets, self.outcomes.values()):
            theirs = self.first(repeats or 1).run(
                _corrected(other.scorer, recipe) if other.method == "tables" else other.scorer,
                Message("core.stage.other_method"),
            )
            pairs[other.method] = scored, theirs
        options = CohortOptions.of(recipe.study)
        if repeats and options.comparators:
            from bayeside.validation.comparators import Comparator

            few = self.first(repeats).among(rows)
            if len(rows) < len(self.frame):
                scored = few.run(recipe.scorer, Message("core.stage.sample"))
            group = next(iter(few.outcomes.values())).group
            few = replace(few, frame=few.frame.assign(**{GROUP: group}))
            for kind in dict.fromkeys(options.comparators):
                suited = {n: y for n, y in few.outcomes.items() if kind != "cox" or y.horizon}
                if not (targets := tuple(t for t in recipe.targets if t.name in suited)):
                    continue
                comparator = Comparator(
                    kind, _with_site(targets, few.frame), options.eliminate_features, seed
                )
                pairs[kind] = (
                    scored,
                    replace(few, outcomes=suited).run(
                        _corrected(comparator.scorer, recipe),
                        Message("core.stage.comparator", method=Message(f"cohort.method.{kind}")),
                    ),
                )
        return {
            name: {
                kind: found
                for kind, (ours, theirs) in pairs.items()
                if name in theirs and (found := compare(ours[name], theirs[name].risks))
            }
            for name in self.outcomes
        }

    def shortened(
        self, recipe: Recipe, counts: Sequence[int], scored: Mapping[str, Scored]
    ) -> dict[str, dict[int, Comparison]]:
        """By outcome and number of inputs: the model that has them all, against the short one."""
        if not counts:
            return {name: {} for name in self.outcomes}
        counts = [*counts, len(recipe.inputs)]
        # The whole model's risks are already in hand, unless it is a short one itself.
        whole = recipe.max_inputs is None
        fit = partial(_short_models, recipe, counts[:-1] if whole else counts)
        forms = (
            self._forms(fit, len(counts) - whole, Message("core.stage.fewer_inputs"))
            + [scored] * whole
        )
        return {
            name: {
                count: found
                for count, form in zip(counts, forms, strict=True)
                if (found := compare(forms[-1][name], form[name].risks[: len(self.folds)]))
            }
            for name in self.outcomes
        }

    def _forms(self, fit: Fit, count: int, label: Message) -> list[Mapping[str, Scored]]:
        """Several forms of the model from one fit, whose scorer numbers them."""
        forms = range(count)
        outcomes = {_key(n, name): values for n in forms for name, values in self.outcomes.items()}
        scored = self._run(fit, outcomes, label)
        return [{name: scored[_key(n, name)] for name in self.outcomes} for n in forms]

    def _run(self, fit: Fit, outcomes: Mapping[str, Outcome], label: Message) -> dict[str, Scored]:
        return cross_validate(fit, self.frame, outcomes, self.folds, jobs=self.jobs, label=label)


def short_sizes(recipe: Recipe) -> list[int]:
    """The numbers of inputs worth trying, short of all."""
    counts = {*SHORT_SIZES, recipe.max_inputs or 1}
    return sorted(count for count in counts if count < len(recipe.inputs))


def _key(form: int, outcome: str) -> str:
    return f"{form} {outcome}"


def _model_and_cards(recipe: Recipe, train: pd.DataFrame) -> Scorer:
    model = recipe.for_risks.fit(train)
    forms: dict[str, Callable[[pd.DataFrame], Floats]] = {}
    for target in recipe.targets:
        forms[_key(0, target.name)] = partial(model.risks, outcome=target.name)
        card, score = scorecards(model, target.name, [None, CohortOptions.of(recipe.study).items])
        forms[_key(1, target.name)] = partial(_at_sites, card.risks, model.baselines(target.name))
        forms[_key(2, target.name)] = score.ungrouped_risks
    return lambda frame: {key: risks(frame) for key, risks in forms.items()}


def _at_sites(
    risks: Callable[[pd.DataFrame], Floats], own: Baselines | None, frame: pd.DataFrame
) -> Floats:
    """Each site has a card of its own, whose points are the same."""
    return expit(logit(risks(frame)) + own.offsets(own.numbers(frame))) if own else risks(frame)


def _with_site(targets: tuple[Target, ...], frame: pd.DataFrame) -> tuple[Target, ...]:
    """Other methods are told the site too, as a predictor."""
    told = (SITE,) if SITE in frame and frame[SITE].nunique() > 1 else ()
    return tuple(replace(target, evidence=(*target.evidence, *told)) for target in targets)


def _corrected(fit: Fit, recipe: Recipe) -> Fit:
    """Other methods get the same correction for cases and controls."""
    prevalence = CohortOptions.of(recipe.study).prevalence
    return partial(_shifted_to, prevalence, fit, recipe.targets[0].name) if prevalence else fit


def _shifted_to(prevalence: float, fit: Fit, name: str, train: pd.DataFrame) -> Scorer:
    scorer, (events, others) = fit(train), Outcome.of(train[name]).counts
    shift = logit(prevalence) - logit(events / (events + others))
    return lambda frame: {name: expit(logit(scorer(frame)[name]) + shift)}


def _short_models(recipe: Recipe, counts: Sequence[int], train: pd.DataFrame) -> Scorer:
    patients = Rows(train)
    ranking = recipe.ranked(patients, max(c for c in counts if c < len(recipe.inputs)))
    kept = (ranking[:count] if count < len(recipe.inputs) else recipe.inputs for count in counts)
    shortened = (replace(recipe.for_risks.keeping(names), max_inputs=None) for names in kept)
    return partial(_numbered_risks, [short.fit(patients) for short in shortened])


def _numbered_risks(models: Sequence[RiskModel], frame: pd.DataFrame) -> dict[str, Floats]:
    patients = Rows(frame)
    return {
        _key(form, target.name): model.risks(patients, target.name)
        for form, model in enumerate(models)
        for target in model.targets
    }
