"""The page, in headless Chromium."""

import json
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

import polycrf
from labelling import EXAMPLES, mailbox, names_in, records


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, server):
        self.browser.get(server.address)
        self.settle()

    def until(self, condition):
        WebDriverWait(self.browser, 30, 0.02).until(lambda _: condition())

    def settle(self):
        self.until(lambda: self.browser.execute_script("return document.body.ariaBusy") == "false")

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.browser.execute_script(script, selector)

    def text(self, selector):
        return "".join(self.texts(selector))

    def find(self, selector, text):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)[
            self.texts(selector).index(text)
        ]

    def act(self, build):
        build(ActionChains(self.browser, duration=0)).perform()
        self.settle()

    def press(self, *keys):
        self.act(lambda actions: actions.send_keys(*keys))

    def press_with(self, modifier, key):
        self.act(lambda actions: actions.key_down(modifier).send_keys(key).key_up(modifier))

    def click(self, selector, text):
        self.act(lambda actions: actions.click(self.find(selector, text)))


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("chromium and chromedriver are not both on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for argument in (
        "--headless",
        "--no-sandbox",
        "--no-proxy-server",
        "--disable-dev-shm-usage",
        "--window-size=1300,900",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):
        options.add_argument(argument)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture
def page(browser, serve):
    yield Page(browser)
    errors = [entry for entry in browser.get_log("browser") if entry["source"] != "network"]
    browser.get("about:blank")
    assert errors == []


def test_mouse_after_emoji_and_crlf(page, serve, tmp_path, output):
    text = "🎉👩‍👩‍👧 Hi,\r\n\r\nask Zoë van Dijk 𝓪t\r\nAcme"  # noqa: RUF001
    (tmp_path / "in.jsonl").write_text(json.dumps({"text": text}))
    page.open(serve(tmp_path / "in.jsonl"))
    page.act(lambda a: a.drag_and_drop(page.find(".token", "Dijk"), page.find(".token", "Zoë")))
    page.click("#menu .chip", "PER")
    page.click(".token", "Acme")
    page.click("#menu .chip", "ORG")
    assert page.texts(".confirmed") == ["Zoë van DijkPER", "AcmeORG"]
    assert page.text("#saved") == "Saved"
    assert records(output)[0]["text"] == text
    assert names_in(output) == [[("Zoë van Dijk", "PER"), ("Acme", "ORG")]]
    page.click(".token", "van")
    page.click("#menu button", "Not a namex")
    assert names_in(output) == [[("Acme", "ORG")]]
    page.click("button", "Undo")
    assert len(names_in(output)[0]) == 2


def test_keyboard_undo_reload_export_and_train(page, serve, tmp_path, output, run):
    page.open(serve(mailbox(tmp_path / "in.mbox", "ask Ann Lee\nabout zorp", "tell Ann Lee now")))
    page.press(Keys.RIGHT, Keys.RIGHT)
    page.press_with(Keys.SHIFT, Keys.RIGHT)
    page.press("1", "e", "+", "Product", Keys.ENTER, Keys.DOWN, "4")
    ann, zorp = ("Ann Lee", "PER"), ("zorp", "Product")
    assert names_in(output) == [[ann, zorp], [ann]]
    page.browser.refresh()
    page.settle()
    assert page.texts(".confirmed") == ["Ann LeePER", "zorpProduct"]
    page.press("u")
    page.press_with(Keys.CONTROL, "z")
    assert names_in(output) == [[ann]]
    page.press("U", "U", Keys.ENTER, Keys.ENTER)
    assert page.text("#progress-text") == "2 of 2 documents reviewed"

    downloads = {"behavior": "allow", "downloadPath": str(tmp_path / "downloads")}
    page.browser.execute_cdp_cmd("Browser.setDownloadBehavior", downloads)
    for name, keys in (("labels.jsonl", []), ("labels.conll", [Keys.TAB])):
        page.press("d", *keys, Keys.ENTER)
        page.until((exported := tmp_path / "downloads" / name).exists)
        assert run("train", exported, "-o", tmp_path / "m.crf", "--c2", 0.01).exit_code == 0
        entities = polycrf.load(tmp_path / "m.crf").tag("ask Ann Lee about zorp").entities
        assert [(entity.text, entity.label) for entity in entities] == [ann, zorp]
    assert polycrf.read(exported).labels.known.all()


def test_suggestions_count_only_once_they_are_accepted(page, serve, model, tagger, output):
    page.open(serve(EXAMPLES / "inbox.mbox", model=model))
    message = polycrf.read(EXAMPLES / "inbox.mbox").documents[0]
    found = [(entity.text, entity.label) for entity in tagger.tag(message).entities]
    assert page.texts(".suggested") == [f"{text}{label}?" for text, label in found]
    assert not output.exists()
    page.press("n", "a", "x")
    assert names_in(output) == [found[:1]]
    assert len(page.texts(".suggested")) == len(found) - 2
    page.press(Keys.ENTER, "t")
    assert names_in(output) == [found[:1] + found[2:]]
    page.until(lambda: "Retrained on 1 document" in page.text("#model"))
    in_file_order = page.texts("#rows .title")
    page.press("o")
    page.until(lambda: page.texts("#rows .title") != in_file_order)
    page.until(lambda: page.texts("#rows .current") == page.texts("#rows .open")[:1])


def test_sentences_search_flags_and_help(page, serve, tmp_path, output):
    (tmp_path / "in.conll").write_text(
        "-DOCSTART- O\n\nAnn B-PER\n\nin O\nOslo I-LOC\n\nBo B-PER\n"
    )
    page.open(serve(tmp_path / "in.conll"))
    assert page.texts(".flagged") == ["Oslo"]
    assert "I-LOC cannot follow O" in page.text("#flags")
    page.press("s", "/", "oslo", Keys.ENTER)
    assert (page.texts(".token.focus"), page.texts(".hit")) == (["in", "Oslo"], ["Oslo"])
    page.press(Keys.ENTER, "?")
    assert page.text("#progress-text") == "3 of 3 sentences reviewed"
    assert "Label throughout the thread" in page.text("dialog[open]")


def test_markup_is_text(page, serve, tmp_path):
    markup = "<script>document.title='run'</script><img src=x onerror=alert(1)>&amp;"
    page.open(serve(mailbox(tmp_path / "in.mbox", markup, markup, subject=markup)))
    page.press("+", "<i>x</i>", Keys.ENTER)
    assert page.text("#text") == page.text("#subject") == page.texts("#thread .title")[0] == markup
    assert page.texts("#labels .chip")[-1] == "<i>x</i>"
    assert page.texts("body script, img, i") == []


def test_another_tabs_edit_and_a_dead_server_are_told(page, serve, tmp_path, output):
    page.open(server := serve(mailbox(tmp_path / "in.mbox", "Ann met Bo")))
    server.do("label", first=2, last=3, label="PER", revision=0)
    page.until(lambda: page.texts(".confirmed") == ["BoPER"])
    # The other edit and the key come in one task, so that the page cannot catch up in between.
    page.press(Keys.RIGHT)
    page.browser.execute_script(
        """const other = new XMLHttpRequest();
        other.open("POST", arguments[0], false);
        other.setRequestHeader("Content-Type", "application/json");
        other.send(JSON.stringify({first: 0, last: 1, label: "ORG", revision: 1}));
        document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "1", bubbles: true}));""",
        f"/{server.token}/do/label",
    )
    page.settle()
    assert "Not saved: this text was changed in another tab" in page.text("#alarm")
    server.kill()
    page.press("1")
    assert "server is gone" in page.text("#alarm")
    assert page.texts(".confirmed") == ["AnnORG", "BoPER"]
    assert names_in(output) == [[("Ann", "ORG"), ("Bo", "PER")]]
