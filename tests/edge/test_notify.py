import io
import logging
import subprocess
import sys
import traceback

import pytest
from apprise import Apprise

from hi_edge.commands import Command
from hi_edge.config.load import load_config
from hi_edge.control.client import send
from hi_edge.dispatch.replayed import ReplayOutputs
from hi_edge.errors import EdgeError
from hi_edge.messages import Status, utc
from hi_edge.notify import notifier, targets
from hi_edge.notify.check import try_recipients
from hi_edge.notify.targets import read_recipients
from tests.broker import wait_until
from tests.commands import BIN, run
from tests.contract import INTEGRATIONS
from tests.recipients import SECRET, Mailbox, Webhook
from tests.rig import WORN, Rig
from tests.running import running, settings


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    monkeypatch.setattr(notifier, "FIRST_RETRY_S", 0.05)


@pytest.fixture
def log(caplog):
    """What reaches the root logger, as in the daemon. `caplog` hears the other loggers too."""
    caplog.set_level(logging.DEBUG)
    handler = logging.StreamHandler(io.StringIO())
    logging.root.addHandler(handler)
    yield handler.stream.getvalue
    logging.root.removeHandler(handler)


def urls(folder, *lines):
    (folder / "urls").write_text("\n".join(lines))
    return folder / "urls"


def notifying(folder, *lines, **notify):
    notify |= {"urls_file": urls(folder, *lines)}
    return settings(folder / "state", node="mühle 1", notify=notify)


def test_mail_and_a_webhook_see_a_fault_raised_acknowledged_and_cleared(tmp_path):
    with Mailbox() as mail, Webhook() as hook:
        config = notifying(tmp_path, mail.url, hook.url)
        with running(config) as box:
            box.feed(22)
            box.feed(10, WORN)
            hook.wait_for("raised")
            send(config.state_dir, "ch1", Command(action="acknowledge", by="<b>A</b> & B"), "cli")
            send(config.state_dir, "ch1", Command(action="resolve", cause="repaired"), "cli")
            for each in (mail, hook):
                each.wait_for("Cleared")
        with running(config):  # a slow machine may leave the stop for this start to tell
            for each in (mail, hook):
                each.wait_for("Monitoring again")
    for each in (mail, hook):
        assert list(dict.fromkeys(each.titles))[:5] == [
            "mühle 1 ch1: Danger, raised",
            "mühle 1 ch1: Danger, acknowledged",
            "mühle 1 ch1: Cleared",
            "mühle 1: Stopped",
            "mühle 1: Monitoring again",
        ]
        assert sum("ch1" in title for title in each.titles) == 3
        assert "Inspect the bearing now" in each.notes[0].body
        assert "repaired" in each.notes[2].body
        assert "by <b>A</b> & B." in each.notes[1].body


def test_a_target_that_is_down_holds_up_no_other_and_loses_nothing_in_a_restart(tmp_path, log):
    with Webhook() as good, Webhook() as bad:
        bad.status = 503
        bad.answering.clear()
        config = notifying(tmp_path, f"good = {good.url}", f"bad = {bad.url}")
        with running(config) as box:
            box.feed(22)
            box.feed(10, WORN)
            good.wait_for("raised")
            send(config.state_dir, "ch1", Command(action="mute", duration=60), "cli")
            send(config.state_dir, "ch1", Command(action="mute", duration=0), "cli")
            good.wait_for("still standing")
            bad.answering.set()
            box.problem("Notifications to bad wait, because it answers with the HTTP status 503.")
            wait_until(lambda: bad.asked > 1, "a retry")
            box.wait_for("status", problems=box.daemon.status().problems)
            said = [each.model_dump_json() for each in box.told("status")]
        with running(config) as box:
            box.feed(1, WORN)
            bad.status = 200
            bad.wait_for("Monitoring again")
            good.wait_for("Monitoring again")
            wait_until(lambda: not box.daemon.status().problems, "the problem's end")
    assert bad.notes[:3] == good.notes[:3]
    assert [sum("ch1" in title for title in each.titles) for each in (good, bad)] == [2, 2]
    stored = b"".join(each.read_bytes() for each in config.state_dir.glob("*") if each.is_file())
    assert b"urls_file" in stored
    assert "Notifications to bad" in log()
    assert SECRET not in "".join([log(), *said, stored.decode("latin-1")])


def test_the_heartbeat_needs_readings_and_someone_to_tell(tmp_path):
    with Webhook() as switch, Webhook() as hook:
        lines = hook.url, f"heartbeat = {switch.heartbeat_url}/beat"
        config = notifying(tmp_path, *lines, heartbeat=1)
        with running(config):
            pass
        hook.status = 500
        with running(config) as box:
            box.problem("Notifications to json wait")
            box.feed(2)
            asked = hook.asked
            wait_until(lambda: hook.asked > asked + 1, "retries")
            assert switch.beats == 0
            hook.status, switch.status = 200, 404
            wait_until(lambda: box.feed(1) and switch.beats, "a heartbeat")
            box.problem("heartbeat's address is not being called, because it answers with")


def test_a_replay_sends_what_the_limit_held_back_or_fails(tmp_path):
    def replay(hook):
        outputs = ReplayOutputs(notifying(tmp_path, hook.url, max_per_hour=1), ["notify"])
        outputs.start(Status(time=utc(0), online=True))
        monitor = Rig().monitor
        outputs.add(monitor.absent(0, "No card."))
        wait_until(lambda: hook.asked, "the first")
        outputs.add([monitor.command("ch1", Command(action="acknowledge"), 1, "cli")])
        outputs.close(Status(time=utc(0), online=False), failed=False)

    with Webhook() as hook:
        replay(hook)
        assert hook.titles == [
            f"mühle 1 ch1: Sensor fault, {x}" for x in ("raised", "acknowledged")
        ]
        hook.status = 500
        with pytest.raises(EdgeError, match="json was not notified"):
            replay(hook)


def test_the_guide_sends_a_test_and_a_killed_daemon_is_told_of(tmp_path):
    guide = (INTEGRATIONS.parent / "docs/notifications.md").read_text()
    (tmp_path / "hi-edge.toml").write_text(guide.partition("```toml\n")[2].partition("```")[0])
    box = ["--config", "hi-edge.toml", "--device", "sim", "--rate", "25600", "--channel", "1"]
    box += ["--state-dir", "state", "--node", "box"]
    with Mailbox() as mail, Webhook() as hook, Webhook() as bad:
        bad.status = 401
        lines = [f"shift = {mail.url}", hook.url, f"heartbeat = {hook.heartbeat_url}"]
        (tmp_path / "notify-urls").write_text("\n".join([*lines, f"bad = {bad.url}"]))
        done = run("hi-edge", "check", *box, "--send-test", cwd=tmp_path, check=False)
        assert "ok    notify: shift took the test." in done.stdout
        assert "FAIL  notify: bad did not take the test, because it answers" in done.stdout
        assert done.returncode == 1
        assert SECRET not in done.stdout + done.stderr
        assert (mail.titles, hook.titles, hook.beats) == (["box: Test"], ["box: Test"], 1)
        (tmp_path / "notify-urls").write_text("\n".join(lines))
        with subprocess.Popen([BIN / "hi-edge", "run", *box], cwd=tmp_path) as daemon:
            try:
                wait_until(lambda: hook.beats > 1, "a heartbeat")
            finally:
                daemon.kill()
        config = settings(tmp_path / "state", notify={"urls_file": tmp_path / "notify-urls"})
        with running(config):
            for each in (mail, hook):
                assert "power" in each.wait_for("box: Monitoring again after a failure").body


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        (SECRET, "NAME = URL"),
        (f'a = "json://127.0.0.1/{SECRET}"', "without quotes"),
        (f"json://127.0.0.1/{SECRET} # nights", "a comment"),
        (f"{SECRET[:6]}://127.0.0.1/{SECRET}", "does not know"),
        (f"http://127.0.0.1/{SECRET}", "A webhook is json://"),
        (f"mailto://a:{SECRET}@127.0.0.1?from=a@b.example&to=c@b.example,d@b.example", "several"),
        (f"first = json://127.0.0.1/{SECRET}", "same name"),
        (f"heartbeat = file:///{SECRET}", "http://"),
        (f"heartbeat = http://a:{SECRET}@127.0.0.1/", "without a login"),
        (f"heartbeat = http://[/{SECRET}", "not a URL"),
    ],
)
def test_a_bad_line_is_named_and_never_quoted(tmp_path, line, advice):
    path = urls(tmp_path, "\ufeff# Who is told\r", "first = json://127.0.0.1:1\r", "", line)
    with pytest.raises(EdgeError, match=f"Line 4 of .*{advice}") as caught:
        read_recipients(path)
    assert SECRET[:6] not in "".join(traceback.format_exception(caught.value)).replace(
        str(path), ""
    )


def test_a_missing_or_empty_file_and_a_url_in_the_config_are_refused(tmp_path):
    with pytest.raises(EdgeError, match="Cannot read the urls_file"):
        read_recipients(tmp_path / "none")
    with pytest.raises(EdgeError, match="has no URL"):
        read_recipients(urls(tmp_path, "# nobody"))
    with pytest.raises(EdgeError, match="must not be a URL") as caught:
        load_config(urls(tmp_path, "[notify]", f'urls_file = "json://127.0.0.1/{SECRET}"'))
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize(
    "url",
    [
        "mailtos://box:pw@example.com?smtp=mail.example.com&to=shift@example.com",
        "ntfys://ntfy.example.com/mill",
        "jsons://example.com/hook",
        "tgram://123456789:abcdefg_hijklmnop/100",
        "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ/#mill",
    ],
)
def test_a_plugin_that_is_loaded_alone_is_the_one_that_apprise_would_choose(url):
    alone = targets._instantiate_alone(url, url.partition(":")[0])
    assert alone.url() == Apprise.instantiate(url, alone.asset).url()


def test_sending_loads_no_plugin_that_is_not_needed(tmp_path):
    code = """if True:
        import pathlib, sys
        from hi_edge.notify.pending import Notification
        from hi_edge.notify.targets import read_recipients
        for target in read_recipients(pathlib.Path(sys.argv[1])).targets:
            assert target.send(Notification("info", "Title", "Body")) is None
        print(sum(name.startswith("apprise.plugins.") for name in sys.modules))"""
    with Mailbox() as mail, Webhook() as hook:
        path = urls(tmp_path, mail.url, hook.url)
        assert int(subprocess.check_output([sys.executable, "-c", code, path])) < 15


def test_a_file_with_only_a_heartbeat_says_that_nobody_gets_alarms(tmp_path):
    with Webhook() as switch:
        config = notifying(tmp_path, f"heartbeat = {switch.heartbeat_url}")
        assert "nobody gets alarms" in next(try_recipients(config.notify, "box", False))[1]
