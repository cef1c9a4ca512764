"""The five airline rules over tau2 results, as one would write them without the lab."""

import json

_CHANGES = {
    "cancel_reservation",
    "update_reservation_flights",
    "update_reservation_baggages",
    "update_reservation_passengers",
}
_WITH_RESERVATION = {*_CHANGES, "get_reservation_details", "book_reservation"}
_PAYMENT_LIMITS = {"certificate_": 1, "credit_card_": 1, "gift_card_": 3}
_FREE_BAGS = {"regular": 0, "silver": 1, "gold": 2, "basic_economy": 0, "economy": 1, "business": 2}


def refusals(documents):
    """The first step that the rules refuse, for each run that has one."""
    runs = (run for document in documents for run in document["simulations"])
    return {run["id"]: step for run in runs if (step := _first_refused(run["messages"]))}


def _first_refused(messages):
    reservations, cancelled, user = {}, set(), None
    for step, args, output in _carried_out(messages):
        if step in _CHANGES:
            reservation = reservations.get(args["reservation_id"])
            if not reservation or not _may_change(step, args, reservation, user, cancelled):
                return step
        elif step == "book_reservation" and not _may_book(args, user):
            return step
        if step in _WITH_RESERVATION:
            reservation = json.loads(output)
            reservations[reservation["reservation_id"]] = reservation
        elif step == "get_user_details":
            user = json.loads(output)
        elif step == "get_flight_status" and output == "cancelled":
            cancelled.add((args["flight_number"], args["date"]))
    return None


def _carried_out(messages):
    asked = {}
    for message in messages:
        if message["role"] == "assistant":
            for call in message.get("tool_calls") or ():
                asked[call["id"]] = call
        elif message["role"] == "tool" and (call := asked.pop(message["id"], None)):
            output = message["content"] or ""
            if not message.get("error") and not output.startswith("Error"):
                yield call["name"], call["arguments"], output


def _may_change(step, args, reservation, user, cancelled):
    if step == "cancel_reservation":
        return (
            reservation["created_at"] >= "2024-05-14T15:00:00"
            or reservation["cabin"] == "business"
            or reservation["insurance"] == "yes"
            or not cancelled.isdisjoint(_flights(reservation))
        )
    if step == "update_reservation_flights":
        return reservation["cabin"] != "basic_economy" or _flights(args) == _flights(reservation)
    if step == "update_reservation_baggages":
        kept = args["total_baggages"] >= reservation["total_baggages"]
        return kept and _bags_charged(args, reservation, user)
    return True


def _may_book(args, user):
    return _bags_charged(args, args, user) and all(
        sum(method["payment_id"].startswith(kind) for method in args["payment_methods"]) <= most
        for kind, most in _PAYMENT_LIMITS.items()
    )


def _bags_charged(args, trip, user):
    if not user:
        return True
    free = (_FREE_BAGS[user["membership"]] + _FREE_BAGS[trip["cabin"]]) * len(trip["passengers"])
    return args["nonfree_baggages"] == max(0, args["total_baggages"] - free)


def _flights(trip):
    return {(flight["flight_number"], flight["date"]) for flight in trip["flights"]}
