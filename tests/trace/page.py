"""The report's page as a user reaches it: by pointer, finger, wheel and keys."""
import re

from selenium.webdriver.common.keys import Keys

from browser import wait_for


class Page:
    def __init__(self, browser, path):
        self.browser = browser
        browser.open(path.as_uri())
        wait_for(lambda: self.evaluate("return document.body.dataset.ready"))

    def evaluate(self, body, *arguments):
        """After the next frame, when pending drawing is done."""
        return self.browser.run(
            "const given = [...arguments], done = given.pop();"
            "const find = (selector) => document.querySelector(selector);"
            f"requestAnimationFrame(() => done((function () {{ {body} }})(...given)))", *arguments)

    def property(self, selector, name):
        return self.evaluate("return find(arguments[0])[arguments[1]]", selector, name)

    def texts(self, selector):
        return self.evaluate("return [...document.querySelectorAll(arguments[0])]"
                             ".map((found) => found.textContent)", selector)

    def text(self, selector):
        return self.texts(selector)[0]

    def numbers(self, selector):
        return [int(digits.replace(",", ""))
                for digits in re.findall(r"\d[\d,]*", self.text(selector))]

    def has_focus(self, selector):
        return self.evaluate("return document.activeElement.matches(arguments[0])", selector)

    def locate(self, selector, x=0.5, y=0.5):
        """Brings a place into view, from 0 to 1 each way in an element or in a canvas's plot."""
        return self.evaluate(
            "const [selector, x, y] = arguments, found = find(selector);"
            "found.scrollIntoView({block: 'nearest'});"
            "const box = found.getBoundingClientRect();"
            "const {left = 0, top = 0, width, height} = found.area ?? {width: box.width,"
            "                                                          height: box.height};"
            "return [box.left + left + x * width, box.top + top + y * height]", selector, x, y)

    def point(self, place, clicks=False, kind="mouse"):
        self.evaluate("")
        press = [{"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]
        self.browser.act([{"type": "pointer", "id": kind, "parameters": {"pointerType": kind},
                           "actions": [{"type": "pointerMove", "x": place[0], "y": place[1]},
                                       *press * clicks]}])

    def hover(self, selector, *place):
        self.point([round(value) for value in self.locate(selector, *place)])

    def click(self, selector, *place, kind="mouse"):
        self.point([round(value) for value in self.locate(selector, *place)], True, kind)

    def press(self, keys, holding=""):
        actions = [{"type": kind, "value": key} for key in keys for kind in ["keyDown", "keyUp"]]
        self.browser.act([{"type": "key", "id": "keys", "actions": [
            *({"type": "keyDown", "value": key} for key in holding), *actions,
            *({"type": "keyUp", "value": key} for key in holding)]}])

    def tab_to(self, selector):
        for _ in range(100):
            self.press(Keys.TAB)
            if self.has_focus(selector):
                return
        raise AssertionError(f"Tab does not reach {selector}")

    def enter(self, selector, text):
        self.evaluate("find(arguments[0]).focus(); find(arguments[0]).select()", selector)
        self.press(text + Keys.ENTER)

    def scroll(self, selector, pixels):
        x, y = map(round, self.locate(selector))
        self.browser.act([{"type": "wheel", "id": "wheel", "actions": [
            {"type": "scroll", "x": x, "y": y, "deltaX": 0, "deltaY": pixels}]}])

    def colour_at(self, x, y):
        return self.evaluate(
            "const [x, y] = arguments, canvas = find('#timeline');"
            "const {left, top, width, height} = canvas.area;"
            "const at = (length) => -Math.round(length * devicePixelRatio);"
            "const pen = new OffscreenCanvas(1, 1).getContext('2d');"
            "pen.drawImage(canvas, at(left + x * width), at(top + y * height));"
            "return [...pen.getImageData(0, 0, 1, 1).data].slice(0, 3)", x, y)
