from tests.browser import browser, visit  # noqa: F401
from tests.llm.conftest import server  # noqa: F401
from tests.tracking.stores import empty_store  # noqa: F401
