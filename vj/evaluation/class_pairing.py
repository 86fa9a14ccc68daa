"""Which classes are evaluated, and which of each detector's classes stands for which of the labels'."""

from collections.abc import Iterable
from typing import NamedTuple

from vj.cascade.cascade import Cascade
from vj.errors import Error, listed
from vj.labels.annotations import class_key
from vj.labels.class_names import Spellings


def _by_key(names: Iterable[str]) -> dict[str, str]:
    """The classes that the names mean, in alphabetical order."""
    return dict(sorted((key, name) for name in Spellings().add(names).values() if (key := class_key(name))))


class DetectorClasses(NamedTuple):
    detector: str  # its name
    names: tuple[str, ...]  # a model's; or those of a table's rows, with "" for a row that has none
    is_table: bool = False  # which cannot say what else its detector looked for
    is_named: bool = True  # by its labels, and not after its file

    @staticmethod
    def of_model(name: str, cascade: Cascade) -> DetectorClasses:
        return DetectorClasses(name, cascade.class_names, is_named=bool(cascade.classes))


class ClassPairing(NamedTuple):
    names: list[str]  # of the classes to evaluate; [""] if the labels name none
    is_chosen: bool  # by the user or by a model of one class, so that other classes are of no interest
    notes: list[str]
    numbers: list[dict[str, int]]  # for each detector: where its classes are among `names`, if they are

    def number_of(self, labelled: Iterable[str]) -> dict[str, int]:
        """Where these names are among the classes to evaluate, if they are."""
        numbers = {class_key(name): number for number, name in enumerate(self.names)}
        return {name: numbers[key] for name in set(labelled) if (key := class_key(name)) in numbers}


def _class_of_the_models(known: dict[str, str], detectors: list[DetectorClasses], source: str) -> str | None:
    """Of the labels' several classes, the one that the models of one class find. None if there is no such model."""
    choose = f"{source} has {len(known)} classes, so choose one with --class: {listed(list(known.values()))}"
    found = set()
    for detector in detectors:
        own = _by_key(detector.names)
        if detector.is_table and detector.names and not own:
            raise Error(f"{detector.detector} names no classes, and {choose}")
        if not detector.is_table and len(own) == 1:
            [(key, name)] = own.items()
            if key not in known:
                raise Error(f"{detector.detector} finds only {name!r}, and {choose}")
            found.add(known[key])
    if len(found) > 1:
        raise Error(f"the models find different classes, and {choose}")
    return min(found, default=None)


def _pair(detector: DetectorClasses, pairing: ClassPairing) -> tuple[dict[str, int], list[str]]:
    """The number of each of the detector's classes, and what the user should know of that."""
    title = detector.detector
    own = _by_key(detector.names)
    own_names = listed(list(own.values()))
    numbers = pairing.number_of(name for name in detector.names if class_key(name))
    must_have_the_name = detector.is_table and pairing.is_chosen
    if not own or (len(own) == len(pairing.names) == 1 and not must_have_the_name):
        is_renamed = own and pairing.is_chosen and detector.is_named and not numbers
        notes = [f"{title} finds {own_names}, which counts as {pairing.names[0]}."] if is_renamed else []
        return dict.fromkeys(detector.names, 0), notes

    if unnamed := [name for name in detector.names if not class_key(name)]:
        if not pairing.is_chosen:
            raise Error(f"{title}: some of its boxes have no class; give each one, or choose a class with --class")
        numbers |= dict.fromkeys(unnamed, 0)
    if pairing.names == [""]:
        raise Error(f"{title}: its classes are {own_names}, and the labels name none; choose one with --class")
    if not numbers:
        advice = "choose one with --class" if pairing.is_chosen else "the labels must call a class by the same name"
        raise Error(f"{title}: its classes are {own_names}, and not {listed(pairing.names)}; {advice}")

    notes = []
    if others := [name for key, name in own.items() if key not in map(class_key, numbers)]:
        reason = "Other classes" if pairing.is_chosen else "Classes that the labels do not have"
        notes.append(f"{reason} are left out of the figures of {title}: {listed(others)}.")
    if lacking := [name for number, name in enumerate(pairing.names) if number not in numbers.values()]:
        verb = "has no boxes of" if detector.is_table else "has not learned"
        notes.append(f"{title} {verb} {listed(lacking)}, so all such objects count as missed.")
    return numbers, notes


def pair_classes(
    labelled: Iterable[str], detectors: list[DetectorClasses], wanted: str | None, source: str
) -> ClassPairing:
    """`labelled` has the class of each box in the `source`, and `wanted` is the user's choice.

    All detectors are measured on the same objects, so one model of one class narrows the evaluation to that class.
    """
    known = _by_key(labelled)
    if wanted is not None:
        if known and class_key(str(wanted)) not in known:
            raise Error(f"{source}: there is no class {wanted!r}, only {listed(list(known.values()))}")
        pairing = ClassPairing([known.get(class_key(str(wanted)), str(wanted))], True, [], [])
    elif len(known) > 1 and (only := _class_of_the_models(known, detectors, source)):
        others = listed([name for name in known.values() if name != only])
        note = f"Only the class {only} is evaluated, because a model finds no other; the labels also have {others}."
        pairing = ClassPairing([only], True, [note], [])
    else:
        pairing = ClassPairing(list(known.values()) or [""], False, [], [])
    for detector in detectors:
        numbers, notes = _pair(detector, pairing)
        pairing.numbers.append(numbers)
        pairing.notes.extend(notes)
    return pairing
