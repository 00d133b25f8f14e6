from playwright.sync_api import expect

from tests.support.browser import PHONE, open_page, save_screenshot


def expect_progress(page, marked_count):
    expect(page.locator("#progress")).to_have_text(f"{marked_count} of 5 marked")


def test_keyboard_marks_undo_and_reload(browser, server, groups, count_chips):
    with open_page(browser, server.url) as page:
        expect(page.locator("#question")).to_have_text("person? 0.50")
        page.keyboard.type("yn2cwild boar\ny")
        expect_progress(page, 5)
        assert count_chips() == {"person": 6, "background": 3, "<b>vehicle": 3, "wild boar": 3}
        expect(page.locator("#classes")).to_contain_text("<b>vehicle")
        page.keyboard.press("u")
        page.keyboard.press("Control+z")
        expect_progress(page, 3)
        assert count_chips() == {"person": 3, "background": 3, "<b>vehicle": 3}
        page.reload()
        expect(page.locator("#question")).to_have_text("person? 0.80")
        save_screenshot(page, "review-laptop")


def test_touch_marks_and_a_failed_save_is_shown(browser, server, count_chips):
    with open_page(browser, server.url, PHONE) as page:
        for selector in ("#right", "#wrong", "#undo", "#skip"):
            expect(page.locator(selector)).to_be_in_viewport(ratio=1)
            page.tap(selector)
        expect(page.locator("#question")).to_have_text("person? 0.70")
        page.tap("nav button:first-child")
        page.tap("#wrong")
        expect(page.locator("nav .wrong")).to_have_count(1)
        assert count_chips() == {"background": 3}
        save_screenshot(page, "review-phone")
        server.stop()
        page.tap("#right")
        expect(page.locator("#error")).to_contain_text("Not saved")
        expect_progress(page, 1)
