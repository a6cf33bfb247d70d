"""Fixtures that render editors in Chromium. Any network request, console error or exception fails the test."""

import pytest

import hexq_viz as viz
from support.widget_host import mount_editors

ORIGIN = "http://127.0.0.1/"  # answered by the test, without a connection; browser storage needs an origin


@pytest.fixture
def open_editors(browser):
    """Open a page with an editor for each model. Return the editors, their page objects and their requests."""
    context, errors = browser.new_context(viewport={"width": 1000, "height": 1400}, offline=True), []
    context.route("**/*", lambda route: route.fulfill(content_type="text/html", body="<!doctype html><body>"))

    def open_editors(*models):
        page = context.new_page()
        page.goto(ORIGIN)
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("request", lambda request: request.url.startswith("blob:") or errors.append(request.url))
        editors = [viz.edit_model(model) for model in models]
        return editors, *mount_editors(page, editors)

    yield open_editors
    context.close()
    assert not errors
