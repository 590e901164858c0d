import numpy as np
import pandas as pd
import pytest
from webapp.driving import Person, Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    running = Server(tmp_path_factory.mktemp("projects"))
    yield running
    running.stop()


@pytest.fixture
def visiting(browser, server):
    """Opens the app for one more person. Any fault that they meet fails the test."""
    people = []

    def person(server=server, **context):
        people.append(Person(browser, server, **context))
        return people[-1]

    yield person
    for each in people:
        each.context.close()
    assert [fault for each in people for fault in each.faults] == []


@pytest.fixture
def her(visiting):
    return visiting()


@pytest.fixture
def ward(tmp_path):
    """Writes an invented register, in which `destination` is known only with the outcome."""

    def write(name="ward.csv", patients=200, seed=0, hindsight=False, **more):
        rng = np.random.default_rng(seed)
        age, lactate = rng.integers(20, 90, patients), rng.lognormal(0.7, 0.5, patients).round(1)
        died = rng.logistic(size=patients) < (age - 65) / 20 + np.log(lactate) - 1
        frame = pd.DataFrame({"age": age, "lactate": lactate})
        frame["fever"] = rng.choice(["yes", "no"], patients)
        if hindsight:
            frame["destination"] = np.where(died, "morgue", rng.choice(["home", "rehab"], patients))
        frame["exit"] = np.where(died, "Died", "Recovered")
        frame = frame.join(pd.DataFrame(more))
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return write
