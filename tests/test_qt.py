from support import qt_problem, require


def test_qt_starts(request):
    require(not qt_problem(), f"the live view's tests are left out, because Qt cannot load: {qt_problem()}")
    assert request.getfixturevalue("qapp").platformName()
