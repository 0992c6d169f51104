"""The report and both dashboards, in headless Chromium. OPTUNA_ASR_SCREENSHOTS keeps pictures."""

import os
import re
import signal

import psutil
import pytest
import servers
from playwright.sync_api import expect, sync_playwright

OFFLINE = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *(
        f"--disable-{x}"
        for x in ("gpu", "quic", "background-networking", "component-update", "sync")
    ),
]


@pytest.fixture
def page():
    chromium = servers.program("chromium")
    expect.set_options(timeout=90_000)
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=OFFLINE)
        yield browser.new_page(viewport={"width": 1280, "height": 900})
        browser.close()


def keep(page, name):
    if folder := os.environ.get("OPTUNA_ASR_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def test_the_report_loads_nothing_and_fits_a_phone(tuned, page):
    cli, result = tuned
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(url := (cli.folder / cli.json("report", "mgb-ng-demo")["html"]).as_uri())
    expect(page.get_by_role("row", name="test WER on demo")).to_contain_text(
        f"{result['best']['test']['wer']:.2f}%"
    )
    expect(page.locator("svg").first).to_contain_text("the best so far")
    assert asked == [url]
    keep(page, "report")
    page.set_viewport_size({"width": 420, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 420


def test_ui_serves_both_dashboards_on_loopback(tuned, page):
    cli, result = tuned
    with cli.start("ui", "--port", 0, "--mlflow-port", 0, "--no-browser") as ui:
        try:
            urls = dict(ui.stdout.readline().strip().split(": ") for _ in range(3))
            family = [leader := psutil.Process(ui.pid), *leader.children(True)]
            sockets = [x for member in family for x in member.net_connections()]
            assert {x.laddr.ip for x in sockets} == {"127.0.0.1"}

            page.goto(urls["Optuna Dashboard"])
            page.get_by_text("mgb-ng-demo").first.click()
            expect(
                page.get_by_text(f"Best Trial (number={result['best']['trial']})")
            ).to_be_visible()
            keep(page, "optuna")
            page.get_by_role("link", name="Details").click()
            test_wer = page.get_by_text("test_wer").first.locator("..")
            expect(test_wer).to_contain_text(f"{result['best']['test']['wer']:.4g}")
            assert page.evaluate("document.documentElement.scrollWidth") <= 1280
            keep(page, "optuna-trial")

            page.goto(urls["MLflow, mgb-ng-demo"])
            best_first = page.get_by_role("link", name="mgb-ng-demo-trial-").first
            lowest = [
                t for t in cli.trials("mgb-ng-demo") if t.value == result["best"]["dev"]["wer"]
            ]
            expect(best_first).to_have_text(re.compile("|".join(f"-{t.number}$" for t in lowest)))

            _, runs = cli.runs()
            page.goto("about:blank")
            page.goto(urls["MLflow"])
            page.get_by_role("link", name="mgb-ng-demo", exact=True).first.click()
            expect(page.get_by_text("best_test_wer").first).to_be_attached()
            keep(page, "mlflow")
        finally:
            ui.send_signal(signal.SIGINT)
            ui.communicate(timeout=60)
    assert (ui.returncode, cli.processes()) == (0, [])
    assert runs["mgb-ng-demo-trial-0"].data.metrics["dev_wer"] == result["start"]["dev"]["wer"]
    assert {"sequence_train.dev_wer", "seconds.monophones"} < set(
        runs["mgb-ng-demo-trial-0"].data.metrics
    )
