"""The order of steps in each log, stated once, as a Petri net and as the CMMN case that equals it.

Each step takes the token of one place and gives tokens to others, or back to the same one. A case
may stop anywhere, as running ones do. No label repeats and no silent transition lies between two
steps, which is the form that token replay and alignments find easiest.
"""

from lxml.builder import ElementMaker
from lxml.etree import tostring
from pm4py.objects.petri_net.obj import Marking, PetriNet
from pm4py.objects.petri_net.utils.petri_utils import add_arc_from_to

from tests.benchmarks.peers.logs import BPI_2012, ROAD_TRAFFIC

START = "new"


def _freely(place, *steps):
    return dict.fromkeys(steps, (place, place))


# For each step, the place that it takes from, and then those that it gives to.
NETS = {
    ROAD_TRAFFIC: {
        "Create Fine": (START, "created", "payable"),
        "Send Fine": ("created", "sent"),
        "Insert Fine Notification": ("sent", "notified", "open to the prefect", "open to a judge"),
        "Add penalty": ("notified", "overdue"),
        "Send for Credit Collection": ("overdue",),
        "Insert Date Appeal to Prefecture": ("open to the prefect", "appealed"),
        "Send Appeal to Prefecture": ("appealed", "with the prefect"),
        "Receive Result Appeal from Prefecture": ("with the prefect", "ruled on"),
        "Notify Result Appeal to Offender": ("ruled on",),
        "Appeal to Judge": ("open to a judge",),
        **_freely("payable", "Payment"),
    },
    BPI_2012: {
        "A_SUBMITTED": (START, "submitted"),
        "A_PARTLYSUBMITTED": ("submitted", "lead", "undecided", "screening"),
        "A_PREACCEPTED": ("lead", "preaccepted", "completing"),
        "A_ACCEPTED": ("preaccepted", "accepted", "offering"),
        "A_FINALIZED": ("accepted", "following up"),
        "A_DECLINED": ("undecided",),
        "A_CANCELLED": ("undecided",),
        "A_APPROVED": ("undecided", "to register", "to activate"),
        "A_REGISTERED": ("to register",),
        "A_ACTIVATED": ("to activate",),
        "O_ACCEPTED": ("offering",),
        "O_DECLINED": ("offering",),
        **_freely("offering", "O_SELECTED", "O_CREATED", "O_SENT", "O_SENT_BACK", "O_CANCELLED"),
        **_freely("screening", "W_Afhandelen leads", "W_Beoordelen fraude"),
        **_freely("completing", "W_Completeren aanvraag"),
        **_freely(
            "following up",
            "W_Nabellen offertes",
            "W_Valideren aanvraag",
            "W_Nabellen incomplete dossiers",
            "W_Wijzigen contractgegevens",
        ),
    },
}


def _places(net):
    return list(dict.fromkeys(place for places in net.values() for place in places))


def for_token_replay(net):
    """pm4py's net and its two markings. Tokens that remain are to be ignored."""
    return _petri_net([(step, places[:1], places[1:]) for step, places in net.items()], [START], [])


def for_alignments(net):
    """r4pm aligns to one final marking, so a silent transition leads there from every other."""
    steps = [
        (step, [taken, "running"], [*given, "running"]) for step, (taken, *given) in net.items()
    ]
    stops = [(None, [*marked, "running"], ["stopped"]) for marked in _reachable(net)]
    return _petri_net(steps + stops, [START, "running"], ["stopped"])


def _petri_net(transitions, *markings):
    names = {name for _, taken, given in transitions for name in (*taken, *given)}
    places = {name: PetriNet.Place(name) for name in names}
    built = PetriNet("order", places=set(places.values()))
    for number, (label, taken, given) in enumerate(transitions):
        transition = PetriNet.Transition(str(number), label)
        built.transitions.add(transition)
        for name in taken:
            add_arc_from_to(places[name], transition, built)
        for name in given:
            add_arc_from_to(transition, places[name], built)
    return built, *(Marking(places[name] for name in marked) for marked in markings)


def _reachable(net):
    found = [{START}]
    for marked in found:
        for taken, *given in net.values():
            if taken in marked and (after := (marked - {taken}).union(given)) not in found:
                found.append(after)
    return found


def case(net):
    """A place is a stage that holds its steps. Their completions open and close the stages."""
    namespace = "http://www.omg.org/spec/CMMN/20151109/MODEL"
    tag = ElementMaker(namespace=namespace, nsmap={None: namespace})
    ids = {name: f"n{number}" for number, name in enumerate([*net, *_places(net)])}
    moves = {step: places for step, places in net.items() if places[0] not in places[1:]}

    def item(name, *parts):
        return tag.planItem(*parts, id=ids[name], definitionRef=f"{ids[name]}_definition")

    def step_item(step):
        repeats = [] if step in moves else [tag.repetitionRule()]
        control = tag.itemControl(*repeats, tag.manualActivationRule())
        return item(step, control, tag.entryCriterion(sentryRef=f"{ids[step]}_asked"))

    def stage_item(place):
        opening = [step for step, places in moves.items() if place in places[1:]]
        closing = [step for step, places in moves.items() if place == places[0]]
        return item(
            place,
            *(tag.entryCriterion(sentryRef=f"{ids[step]}_done") for step in opening),
            *(tag.exitCriterion(sentryRef=f"{ids[step]}_done") for step in closing),
        )

    def asked(step):
        part = tag.caseFileItemOnPart(tag.standardEvent("update"), sourceRef=f"{ids[step]}_request")
        return tag.sentry(part, id=f"{ids[step]}_asked")

    def done(step):
        part = tag.planItemOnPart(tag.standardEvent("complete"), sourceRef=ids[step])
        return tag.sentry(part, id=f"{ids[step]}_done")

    def stage(place):
        steps = [step for step, places in net.items() if places[0] == place]
        parts = [*map(step_item, steps), *map(asked, steps)]
        return tag.stage(*parts, id=f"{ids[place]}_definition", name=place)

    plan = tag.casePlanModel(
        *map(stage_item, _places(net)),
        *map(done, moves),
        *map(stage, _places(net)),
        *(tag.task(id=f"{ids[step]}_definition", name=step) for step in net),
        id="plan",
    )
    requests = (tag.caseFileItem(id=f"{ids[step]}_request", name=step) for step in net)
    whole = tag.case(tag.caseFileModel(*requests), plan, id="case", name="order")
    return tostring(tag.definitions(whole, targetNamespace="urn:replay-lab:activity"))
