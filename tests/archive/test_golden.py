import fuzz
import pytest
from golden import cases
from golden.inputs import contents

import offcoder


@pytest.fixture(autouse=True)
def users_estimator(forget_users_estimators):
    cases.define_users_estimator()


@pytest.mark.parametrize("name", cases.ARCHIVES)
def test_a_released_archive_decodes(name):
    data, archive = contents(cases.ARCHIVES[name][0]), cases.path(name).read_bytes()
    assert offcoder.decompress(archive) == data
    assert cases.blocks_digest(archive) == cases.stored_digests()[name]
    _, *blocks = fuzz.parts(archive)
    assert not data or any(frame.coded_size for frame, _ in blocks)


@pytest.mark.parametrize("name", cases.ENCODED)
def test_the_encoder_writes_the_released_blocks(name):
    archive = cases.encoded(name)
    assert cases.blocks_digest(archive) == cases.stored_digests()[name]
    if name not in cases.ARCHIVES or archive != cases.path(name).read_bytes():
        assert offcoder.decompress(archive) == contents(cases.ENCODED[name][0])
