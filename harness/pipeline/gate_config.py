"""The `[gate]` tables of a config. A model's own is laid over the one at the top."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from harness.core import values
from harness.core.protocols import Protocol
from harness.core.settings import Extras
from harness.evaluation.metrics import leading, reported
from harness.findings import listed, quoted
from harness.nightly.gates import KEYS, Gate, Limit
from harness.pipeline.config_place import Place, as_is
from harness.pipeline.naming import no_such_model
from harness.pipeline.plan import Dataset

GATE_RESAMPLES = 500


def _limits(
    place: Place, section: object, kind: Limit, protocols: Collection[Protocol]
) -> Iterator[tuple[Limit, float]]:
    """`kind` is each limit but for its metric. A limit on a metric that no board has would pass for ever."""
    usable = {
        name: own.metric
        for protocol in protocols
        for name, own in reported(protocol).items()
        if (own.by_class or not kind.is_by_class)
        and own.metric.unit in (("points",) if kind.bound == "drop" else ("points", "count"))
        and (own.metric.higher_is_better or kind.bound != "floor")
    }
    for name, value in place.table(section).items():
        if name not in usable:
            raise place.error(f"cannot limit {quoted(name)}, but only {', '.join(usable)}.")
        is_count = usable[name].unit == "count"
        number = place.parsed({name: value}, {name: values.whole(0) if is_count else values.points})[name]
        is_as_written = is_count or (kind.bound != "drop" and number <= 1)
        yield replace(kind, metric=name), number if is_as_written else number / 100


def read_gate(place: Place, section: object, protocols: Collection[Protocol], above: Gate | None = None) -> Gate:
    kinds = {key: Limit(bound, "", bool(at)) for bound, keys in KEYS.items() for at, key in enumerate(keys)}
    own = {"significant": values.switch, "against": values.text, "classes": as_is}
    given, above = place.parsed(section, own | dict.fromkeys(kinds, as_is)), above or Gate()
    limits = dict(above.limits)
    for key, kind in kinds.items():
        limits.update(_limits(place / key, given.get(key, {}), kind, protocols))
    for name, table in (place / "classes").table(given.get("classes", {})).items():
        inner, bounds = place / "classes" / name, {keys[0]: bound for bound, keys in KEYS.items()}
        for key, metrics in inner.parsed(table, dict.fromkeys(bounds, as_is)).items():
            limits.update(_limits(inner / key, metrics, Limit(bounds[key], "", True, name), protocols))
    gate = Gate(limits, given.get("significant", above.significant), given.get("against", above.against))
    resampled = {name for protocol in protocols for name, own in leading(protocol).items() if own.metric.can_resample}
    drops = {limit.metric for limit in gate.drops if any(limit.metric in reported(own) for own in protocols)}
    if gate.significant and not drops <= resampled:
        raise place.error(f"`significant` works for drops in {', '.join(sorted(resampled)) or 'no metric here'}.")
    return gate


def check_references(place: Place, datasets: Sequence[Dataset]) -> None:
    """An `against` that compares nothing would pass for ever."""
    gates = {model.name: model.gate for dataset in datasets for model in dataset.models}
    references = {name: gate.against for name, gate in gates.items() if gate and gate.against}
    for name, reference in references.items():
        if reference not in gates:
            raise place.error(no_such_model("`against`", reference, gates))
        if name == reference and list(references.values()).count(name) == 1:
            raise place.error(f"`against` names {quoted(name)}, but no other model is held to it.")
        chain = [name]
        while (last := references.get(chain[-1], chain[-1])) not in chain:
            chain.append(last)
        if last != chain[-1]:
            raise place.error(f"`against` goes in a circle, so {listed(chain)} could all drop together.")
        if name != reference and not (gates[name] or Gate()).drops:
            raise place.error(f"`against` needs a limit on how far {name} may drop, such as `max_drop_points`.")


def with_resamples(extras: Extras, datasets: Sequence[Dataset]) -> Extras:
    """The options with the bootstrap that significance needs."""
    gates = [model.gate for dataset in datasets for model in dataset.models if model.gate and model.gate.significant]
    if not gates:
        return extras
    by_class = dict.fromkeys(limit.metric for gate in gates for limit in gate.drops if limit.is_by_class)
    return replace(extras, bootstrap=extras.bootstrap or GATE_RESAMPLES, resampled_by_class=tuple(by_class))
