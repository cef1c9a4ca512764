import time
import traceback
from email.utils import formatdate

import pytest

from lab.errors import UsageError
from lab.llm import Budget, Cache, CapReached, Client, Door, LlmError, NotCached, Price, run_all
from tests.llm.server import Reply

HELLO = [{"role": "user", "content": "你好"}]
NOW = {"Retry-After": "0"}


def client(server, model="openai/local", **settings):
    return Client(model, api_base=server.url, **settings)


def test_a_reply_comes_with_its_tokens_and_tool_calls(server):
    server.script(Reply("好", tool=("look", {"id": 7})))
    completion = client(server).complete(HELLO, tools=[{"name": "look", "parameters": {}}])
    assert (completion.text, completion.tool_uses) == ("好", (("look", '{"id": 7}'),))
    assert (completion.input_tokens, completion.tokens, completion.cost) == (100, 120, None)
    assert server.requests[0]["tool_choice"] == "required"


@pytest.mark.parametrize(
    ("model", "sent"),
    [
        ("local", "local"),
        ("Qwen/Qwen3", "Qwen/Qwen3"),
        ("openai/a/b", "a/b"),
        ("claude-sonnet-4-5", "claude-sonnet-4-5"),
    ],
)
def test_a_name_without_a_provider_goes_to_the_named_server(server, model, sent):
    assert client(server, model).complete(HELLO).text == "hello"
    assert server.requests[0]["model"] == sent


def test_cost_comes_from_the_list_or_from_the_user(server):
    assert client(server, "openai/gpt-4o-mini").complete(HELLO).cost == pytest.approx(27e-6)
    assert client(server, "claude-sonnet-4-5").complete(HELLO).cost == pytest.approx(600e-6)
    assert client(server).complete(HELLO).cost is None
    assert client(server, price=Price(1, 10)).complete(HELLO).cost == pytest.approx(300e-6)


@pytest.mark.parametrize(
    "trouble",
    [
        Reply(status=429, headers=NOW),
        Reply(status=500, headers=NOW),
        Reply(status=503, headers={"Retry-After": "soon"}),
        Reply(raw=b"<html>"),
        Reply(raw=b'{"choices": []}'),
        Reply("half", finish="error"),
        Reply(delay=6),
    ],
)
def test_passing_trouble_is_retried(server, trouble):
    server.script(trouble, "fine")
    assert client(server, timeout=2).complete(HELLO).text == "fine"


@pytest.mark.parametrize(("status", "requests"), [(500, 3), (429, 3), (400, 1), (401, 1)])
def test_lasting_trouble_is_an_error_and_is_not_cached(server, tmp_path, status, requests):
    server.script(Reply(status=status, headers=NOW))
    with pytest.raises(LlmError, match="gave no answer"):
        client(server, retries=2, cache=Cache(tmp_path)).complete(HELLO)
    assert len(server.requests) == requests
    assert not list(tmp_path.iterdir())


def test_retry_after_holds_back_every_call_of_the_client(server):
    server.script(Reply(status=429, headers={"Retry-After": "0.8"}), "fine")
    shared = client(server, retries=0)
    with pytest.raises(LlmError):
        shared.complete(HELLO)
    run_all(lambda _: shared.complete(HELLO), range(3))
    assert min(server.times[1:]) - server.times[0] >= 0.8


@pytest.mark.parametrize(
    "headers",
    [
        {"Retry-After": "86400"},
        {"retry-after-ms": "9000000"},
        {"Retry-After": formatdate(time.time() + 86400, usegmt=True)},
    ],
)
def test_a_wait_of_hours_is_an_error_at_once(server, headers):
    server.script(Reply(status=429, headers=headers), "fine")
    with pytest.raises(LlmError, match="asks to be left alone"):
        client(server).complete(HELLO)
    assert len(server.requests) == 1


def test_a_server_that_stays_down_is_no_longer_retried(server):
    server.script(Reply(status=500, headers=NOW))
    shared = client(server, retries=1)
    for _ in range(12):
        with pytest.raises(LlmError):
            shared.complete(HELLO)
    assert len(server.requests) == 8 * 2 + 4


def test_the_cache_is_keyed_on_the_whole_request_and_the_repeat(server, tmp_path):
    server.answer = lambda _: str(len(server.requests))
    cache = Cache(tmp_path)
    calls = [
        lambda: client(server, cache=cache).complete(HELLO),
        lambda: client(server, cache=cache).complete(HELLO, repeat=1),
        lambda: client(server, cache=cache).complete(HELLO * 2),
        lambda: client(server, cache=cache).complete(HELLO, schema={"type": "object"}),
        lambda: client(server, cache=cache).complete(HELLO, tools=[{"name": "a"}]),
        lambda: client(server, cache=cache, temperature=0).complete(HELLO),
        lambda: client(server, cache=cache, max_tokens=9).complete(HELLO),
        lambda: client(server, "openai/other", cache=cache).complete(HELLO),
        lambda: Client("openai/local", api_base=f"{server.url}/b", cache=cache).complete(HELLO),
    ]
    first, again = [call() for call in calls], [call() for call in calls]
    assert [c.text for c in first] == [c.text for c in again] == list("123456789")
    assert all(c.cached for c in again) and not any(c.cached for c in first)


def test_cache_only_calls_nothing_and_a_damaged_entry_is_a_miss(server, tmp_path):
    client(server, cache=Cache(tmp_path), api_key="first-key-1").complete(HELLO)
    offline = client(server, cache=Cache(tmp_path, only=True))
    assert offline.complete(HELLO).text == "hello"
    with pytest.raises(NotCached):
        offline.complete(HELLO, repeat=1)
    next(tmp_path.iterdir()).write_text('{"text": "hel')
    with pytest.raises(NotCached):
        offline.complete(HELLO)
    assert len(server.requests) == 1


def test_equal_requests_in_flight_share_one_reply(server, tmp_path):
    server.script(Reply("one", delay=0.05), "two")
    shared = client(server, cache=Cache(tmp_path))
    assert run_all(lambda _: shared.complete(HELLO).text, range(4)) == ["one"] * 4


@pytest.mark.parametrize(
    "cap", [{"max_tokens": 2000}, {"max_cost": 0.002, "price": ["openai/local=1,1"]}]
)
@pytest.mark.parametrize("usage", [(100, 20), None])
def test_the_cap_holds_under_concurrency(server, cap, usage):
    server.script(Reply("x" * 240, delay=0.01, usage=usage))
    door = Door(api_base=server.url, max_reply_tokens=80, **cap)
    shared = door.client("openai/local")

    def ask(_):
        try:
            return shared.complete(HELLO).tokens
        except CapReached:
            return 0

    spent = sum(run_all(ask, range(40), concurrency=16))
    assert 1200 < spent == door.budget.tokens <= 2000
    assert len(server.requests) < 20


def test_a_cap_in_dollars_refuses_a_model_of_unknown_price(server):
    with pytest.raises(UsageError, match="price is unknown"):
        client(server, budget=Budget(max_cost=100)).complete(HELLO)
    assert not server.requests


def test_a_cap_limits_replies_and_does_not_cache_what_it_cut(server, tmp_path):
    server.script(Reply("lo", finish="length"), "long")
    capped = client(server, cache=Cache(tmp_path), budget=Budget(max_tokens=10_000))
    assert capped.complete(HELLO).cut_off
    assert server.requests[0]["max_tokens"] == 4096
    assert client(server, cache=Cache(tmp_path)).complete(HELLO).text == "long"
    assert capped.complete(HELLO).cached


@pytest.mark.parametrize("where", ["argument", "environment", "address"])
def test_a_key_that_the_server_echoes_is_kept_nowhere(server, tmp_path, monkeypatch, capfd, where):
    key = "zq81-private-4417"
    monkeypatch.setenv("OPENAI_API_KEY", key if where == "environment" else "")
    address = server.url.replace("://", f"://me:{key}@") if where == "address" else server.url
    given = key if where == "argument" else None
    leaky = Client("openai/local", api_base=address, api_key=given, cache=Cache(tmp_path))
    server.script(Reply(f"bad {key}", status=401), Reply(f"got {key}", tool=("a", {"k": key})))
    with pytest.raises(LlmError) as caught:
        leaky.complete(HELLO)
    assert caught.value.__context__ is None
    seen = [*traceback.format_exception(caught.value), repr(leaky.complete(HELLO)), repr(leaky)]
    seen += [leaky.server, *capfd.readouterr(), *(p.read_text() for p in tmp_path.iterdir())]
    assert key not in "".join(seen)


def test_a_placeholder_key_leaves_replies_alone(server):
    server.script("Is there anything else?")
    assert client(server, api_key="anything").complete(HELLO).text == "Is there anything else?"


def test_jobs_keep_their_order_and_their_concurrency(server):
    server.answer = lambda request: Reply(request["messages"][0]["content"], delay=0.05)
    shared = client(server)
    ask = lambda n: shared.complete([{"role": "user", "content": str(n)}]).text  # noqa: E731
    assert run_all(ask, range(12), concurrency=3) == [str(n) for n in range(12)]
    assert 1 < server.busiest <= 3


def test_no_call_is_made_after_an_interrupt(server):
    shared, unwound = client(server), []

    def job(number):
        if number == 0:
            raise KeyboardInterrupt
        try:
            while True:
                shared.complete(HELLO)
        finally:
            unwound.append(number)

    with pytest.raises(KeyboardInterrupt):
        run_all(job, [1, 0], concurrency=2)
    for _ in range(3000):
        time.sleep(0 if unwound else 0.01)
    assert unwound == [1]


@pytest.mark.parametrize(
    ("settings", "model", "cause"),
    [
        ({"price": ["cheap"]}, "openai/a", "is not a price"),
        ({"cache_only": True}, "openai/a", "needs a cache"),
        ({"max_cost": float("nan")}, "openai/a", "cannot be a spending cap"),
        ({"timeout": 0}, "openai/a", "`--timeout` must be at least"),
        ({"api_base": "127.0.0.1:1"}, "openai/a", "not a server's address"),
        ({}, "nobody-knows", "no provider is known"),
        ({}, " ", "has no name"),
    ],
)
def test_bad_settings_are_refused(settings, model, cause):
    with pytest.raises(UsageError, match=cause):
        Door(**settings).client(model)
