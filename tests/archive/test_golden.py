import fuzz
import pytest
from golden import cases, lm_cases, model_cases, record_cases, values


@pytest.fixture(autouse=True)
def users_estimator(forget_users_estimators):
    cases.define_users_estimator()


@pytest.mark.parametrize("name", cases.ARCHIVES)
def test_a_released_archive_decodes(name):
    cases.check_stored(name)
    _, *blocks = fuzz.parts(cases.path(name).read_bytes())
    assert name == "empty" or any(frame.coded_size for frame, _ in blocks)


@pytest.mark.parametrize("name", cases.ENCODED)
def test_the_encoder_writes_the_released_blocks(name):
    cases.check_encoder(name)


@pytest.mark.parametrize("name", values.VALUES)
def test_a_pinned_value(name):
    cases.check_value(name)


@pytest.mark.parametrize("name", lm_cases.CASES)
def test_a_tiny_network(name):
    lm_cases.check(name)


@pytest.mark.parametrize("name", record_cases.NAMES)
def test_records_and_flushes(name):
    cases.check_records(name)


@pytest.mark.parametrize("level", record_cases.FLUSHED_LEVELS)
def test_a_flushed_archive(level):
    record_cases.check_flushed(level)


@pytest.mark.parametrize("name", model_cases.CASES)
def test_a_stored_model_keeps_its_scores(name):
    model_cases.check(name)
