"""One control plane serves the whole session, and is emptied after each test."""

import pytest
from rig.cluster import Cluster
from rig.control_plane import ControlPlane
from rig.provider import Provider, fleet
from support.runner import Berth, find_binary, scrubbed_environment
from support.server import serve  # noqa: F401


@pytest.fixture(scope="session")
def berth(tmp_path_factory):
    return Berth(find_binary(), scrubbed_environment(tmp_path_factory.mktemp("home")))


@pytest.fixture(scope="session")
def shared_cluster(berth, tmp_path_factory):
    plane = ControlPlane(tmp_path_factory.mktemp("control-plane"))
    try:
        plane.start()
        cluster = Cluster(plane, berth)
        yield cluster
        cluster.kubelets.stopping.set()
    finally:
        plane.stop()


def emptied_afterwards(cluster):
    yield cluster
    crashed = [each for each in cluster.controllers if each.process.returncode is None and each.stop() != 0]
    for controller in cluster.controllers:
        print(controller.log)
    cluster.reset()
    assert not crashed


@pytest.fixture
def cluster(shared_cluster):
    """With Berth's manifests applied."""
    if not shared_cluster.installed:
        shared_cluster.install()
    yield from emptied_afterwards(shared_cluster)


@pytest.fixture
def bare_cluster(shared_cluster):
    """Without them."""
    shared_cluster.uninstall()
    yield from emptied_afterwards(shared_cluster)


@pytest.fixture
def provider(serve, cluster):  # noqa: F811
    return Provider(serve(fleet()), cluster)
