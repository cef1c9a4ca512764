import hashlib
import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from lab.errors import DatasetError, LabError
from lab.memory import Dataset, Governance, Row
from lab.memory.governance import MASK, PSEUDONYM_PREFIX, Policy
from tests.memory.histories import everything_in, task

SECRET = "s3cr3t-Va1ue"
# Made up, and put together here so that no scanner takes them for real ones.
FORMS = [
    "sk-" + "a1" * 12,
    "AKIA" + "A1" * 8,
    "ghp_" + "b2" * 18,
    "gsk_" + "c3" * 20,
    "sk_" + "d4" * 16,
    "eyJ" + ".".join(["abcdefgh1"] * 3),
]
NAMES = "password Password db_password newPassword api_key apiKey X-Api-Key client_secret token"
NAMES += " access_token Authorization aws_secret_access_key private_key Cookie 密码 credentials"
NAMES += " pass smtp_pass password_confirmation OPENAI_KEY auth SecretString otp_code 验证码"
TEXTS = [
    "curl -u ann:{} https://example.com",
    "mysql -u root -p{} shop",
    "deploy --token {}",
    "https://example.com/f?sv=1&sig={}",
    "https://{}@example.com/repo.git",
    "<password>{}</password>",
    "**Password:** {}",
    "PASSWORD   = '{}'",
    "api_key=SecretStr('{}')",
    'password="it\'s {}"',
    "the password has been reset to a&{}.",
    "CREATE USER ann IDENTIFIED BY '{}'",
    "MAPS_KEY={}",
    "my password is {}.",
    "Authorization: Bearer {}",
    "https://ann:{}@example.com/x",
    "https://example.com/x?api_key={}&page=2",
    "export DB_PASSWORD={}",
    "{{'password': '{}'}}",
    'cut off: {{"client_secret": "{}", "x',
    "密码是{}，请重置",
    "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
]
CREDENTIALS = [
    *(({name: SECRET}, SECRET) for name in NAMES.split()),
    *(({"text": text.format(SECRET)}, SECRET) for text in TEXTS),
    *(({"text": f"use {form} here"}, form) for form in FORMS),
    ({"headers": [{"name": "X-Api-Key", "value": SECRET}]}, SECRET),
    ({"login": [{"password": "swordfish"}], "echo": "so swordfish it is"}, "swordfish"),
    ({"pin": 987654}, "987654"),
    ({"api_key": 987654}, "987654"),
    ({"file": "user: ann\npassword: swordfish\n"}, "swordfish"),
    ({"headers": [["Authorization", f"Basic {SECRET}"]]}, SECRET),
    ({"Name": "DB_PASSWORD", "Value": SECRET}, SECRET),
    ({"selector": "#password", "text": SECRET}, SECRET),
    ({"argv": ["login", "--password", SECRET]}, SECRET),
    ({"api_keys": {"maps": SECRET}}, SECRET),
    ({"body": json.dumps({"密码": SECRET})}, SECRET),
    ({"body": json.dumps(json.dumps({"password": SECRET}))}, SECRET),
    ({FORMS[0]: "usage"}, FORMS[0]),
]
ORDINARY = {
    "max_tokens": 1024,
    "prompt_tokens": "12",
    "payment_id": "credit_card_4421486",
    "key": "order-7",
    "idempotency_key": "a81c-77",
    "next_page_token": "CAES8x",
    "token": "ETH",
    "authorization": "approved",
    "has_password": True,
    "password": None,
    "pwd": "/home/ann",
    "secretary": "Ann",
    "boarding_pass": "BP-77123",
    "pass": "yes",
    "auth": "oauth2",
    "schema": {"properties": {"password": {"type": "string"}}, "required": ["password", "name"]},
    "secret": {"name": "db-main-01a", "created_at": "2024-05-15T07:00:00Z"},
    "log": "password: required\nmy password is incorrect.\nSORT_KEY=name curl -s x?key=name",
    "names": "task_summary_of_the_quarterly_report ssh://git@example.com npm_config_cache_folder",
    "text": "Your password is incorrect. The bearer of this task-1234567890123456789 note: a@b.cn",
    "url": "https://example.com:8080/a@b?page_token=x1",
}


@pytest.fixture
def dataset(tmp_path):
    return Dataset.writer(tmp_path / "d")


def test_credentials_never_reach_the_disk(dataset):
    dataset.append(
        row for at, (args, _) in enumerate(CREDENTIALS) for row in task(f"t{at}", args=args)
    )
    stored = dataset.frame().filter(type="request")
    for (args, secret), text, masked in zip(
        CREDENTIALS, stored["detail"], stored["masked"], strict=True
    ):
        assert secret not in text and MASK in text and masked, args
        assert Policy().protector().value(args) == (json.loads(text), True)
        assert Policy().protector().text(text) is text
    assert SECRET not in everything_in(dataset.path)


def test_ordinary_fields_are_left_alone(dataset):
    dataset.append(task("a", args=ORDINARY))
    request = dataset.entries("a")[2]
    assert request.detail == ORDINARY and not request.governance.masked


def test_a_late_signal_is_masked_too(dataset):
    dataset.append(task("a"))
    dataset.signal("a", "failure", reason=f"leaked password={SECRET}")
    assert dataset.entries("a")[-1].detail == {"reason": f"leaked password={MASK}"}


def test_pseudonyms_keep_equality_and_hide_every_mention(dataset, tmp_path):
    rows = task("a", args={"E-Mail": "ann@x.cn", "姓名": "张三"}, output={"to": "ann@x.cn", "n": 1})
    rows[1] = Row("a", 1, "message", "user", detail="我是张三, write to ANN@X.CN")
    dataset.append(rows, sensitive=["email", "姓名"])
    Dataset.open(dataset.path).append(task("b", args={"user": {"email": "ann@x.cn"}}))
    dataset = Dataset.open(dataset.path)
    first, later = dataset.entries("a"), dataset.entries("b")
    pseudonym = first[2].detail["E-Mail"]
    assert pseudonym.startswith(PSEUDONYM_PREFIX) and pseudonym != first[2].detail["姓名"]
    assert first[3].detail == {"to": pseudonym, "n": 1}
    assert later[2].detail == {"user": {"email": pseudonym}}
    stored = everything_in(dataset.path).lower()
    assert "ann@x.cn" not in stored and "张三" not in stored
    assert dataset.append(rows).entries == 0
    other = Dataset.create(tmp_path / "other", sensitive=["email"])
    assert other.policy.pseudonym("ann@x.cn") != pseudonym


def test_a_later_entry_does_not_bring_a_hidden_value_back(dataset):
    args = {"email": "ann@x.cn", "name": "张三", "phone": 13800138000}
    dataset.append(task("a", args=args), sensitive=args)
    dataset.signal("a", "failure", reason="张三投诉了 (ann@x.cn, 13800138000).")
    entries = dataset.entries("a")
    assert entries[-1].detail["reason"] == "{name}投诉了 ({email}, {phone}).".format(
        **entries[2].detail
    )


def test_equal_numbers_share_a_pseudonym_and_others_do_not():
    pseudonym = Policy().including(["x"]).pseudonym
    assert pseudonym(50) == pseudonym(Decimal("50.00")) == pseudonym(50.0)
    assert len({pseudonym(v) for v in (1, "1", True, 10**40, 10**40 + 1)}) == 5


def test_a_declaration_that_would_leave_values_in_clear_is_refused(dataset):
    with pytest.raises(LabError, match="no entry has the sensitive field `emial`"):
        dataset.append(task("a", args={"email": "ann@x.cn"}), sensitive=["emial"])
    with pytest.raises(LabError, match="id or group is itself a sensitive value"):
        dataset.append(task("ann@x.cn", args={"email": "ann@x.cn"}), sensitive=["email"])
    dataset.append(task("a", args={"email": "ann@x.cn"}))
    with pytest.raises(DatasetError, match="already holds `email` in clear"):
        Dataset.create(dataset.path, sensitive=["email"])
    assert dataset.policy.sensitive == ()


def test_without_its_policy_a_dataset_takes_nothing(tmp_path):
    dataset = Dataset.create(tmp_path, sensitive=["email"])
    (tmp_path / "_lab" / "policy.json").unlink()
    with pytest.raises(DatasetError, match="policy"):
        dataset.append(task("a"))


def test_a_purge_leaves_no_trace_in_any_version_and_is_recorded(dataset, cli):
    overdue = Governance(retain_until=datetime(2020, 1, 1, tzinfo=UTC))
    kept = Governance(retain_until=datetime(2999, 1, 1, tzinfo=UTC))
    dataset.append(task("named-one") + task("expired-one", governance=overdue))
    dataset.append(task("kept-one", governance=kept) + task("other-one"))
    dataset.signal("named-one", "failure")
    before = dataset.entries("kept-one")
    assert cli("purge", dataset.path).code == cli("purge", dataset.path, "named").code == 2

    done = cli("purge", dataset.path, "named-one", "--expired", "--reason", "on request")

    assert "Purged 2 tasks (15 entries)" in done.out
    stored = everything_in(dataset.path)
    assert "named-one" not in stored and "expired-one" not in stored
    after = Dataset.open(dataset.path)
    assert after.entries("kept-one") == before and after.info()["tasks"] == 2
    (record,) = after.purges()
    assert hashlib.sha256(b"named-one").hexdigest()[:16] in record["digests"]
    assert "on request" in cli("info", dataset.path).out
    with pytest.raises(DatasetError, match="purged"):
        Dataset.open(dataset.path, version=1).info()
