import pytest


@pytest.fixture
def expect():
    return pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def page(app):
    with app.open() as page:
        yield page
    assert app.errors == []
