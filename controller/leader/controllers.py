"""Builds the leader's controllers. Each is handed only those that were built before it, so calls run one way."""

from controller.config import Config
from controller.database.db import Transaction
from controller.leader.cache import Cache
from controller.leader.due_work import DueWork
from controller.leader.fork_hint import ForkHint
from controller.leader.installation import Installation
from controller.leader.kinds import Kinds
from controller.leader.namespaces import NamespaceController
from controller.leader.notices import Notices
from controller.leader.profiles import ProfileController
from controller.leader.route_table import RouteTable
from controller.leader.services import FissionServices
from controller.leader.serving import Serving


class Controllers:
    """The controllers keep copies of database state, so after a failed write they must all be rebuilt."""

    def __init__(self, config: Config, transaction: Transaction, hint: ForkHint | None = None) -> None:
        self.config, self.transaction = config, transaction
        self.cache, self.kinds = Cache(), Kinds()
        self.services = FissionServices(config, self.cache, self.kinds)
        self.installation = Installation(config, self.cache, self.kinds, hint)
        self.namespaces = NamespaceController(config, self.cache, self.installation)
        self.due_work = DueWork(config, self.cache, self.namespaces, self.installation)
        self.profiles = ProfileController(config, self.cache, self.namespaces, self.kinds, self.due_work)
        self.routes = RouteTable(self.cache, self.kinds, self.installation, self.namespaces)
        self.notices = Notices(config, self.cache, self.namespaces, self.routes)
        self.serving = Serving(
            config, self.cache, self.namespaces, self.installation, self.routes, self.notices, self.due_work
        )
