"""The objects that nsdash has put into tenants, and whether each may be written or deleted."""

from django.db import models

from controller.contract.ownership import Ownership
from controller.contract.writes import Address
from controller.models.records import Namespace


class ProfileTemplate(models.Model):
    """A stored template of a profile. It outlives an edit of the profile while any tenant's object still follows it."""

    key = models.CharField(primary_key=True, max_length=32)
    data = models.TextField(help_text="The JSON of a `Template`.")

    def __str__(self) -> str:
        return self.key


class OwnedObject(models.Model):
    """Records that one component owns one object in one tenant.

    For a profile's object, the leader adds the row before a worker may create the object. A worker that crashes
    therefore leaves no unrecorded object. Workers add all other rows, and fill in every UID.
    """

    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="owned_objects", db_index=False)
    component = models.CharField(max_length=100)
    api_version = models.TextField()
    group = models.TextField(blank=True)
    kind = models.TextField()
    object_namespace = models.TextField(blank=True)
    name = models.TextField()
    uid = models.CharField(max_length=64, blank=True, help_text="Empty until nsdash has seen the object.")
    revision = models.CharField(max_length=64, blank=True, help_text="Of the object, as a round last saw or wrote it.")

    removal = models.CharField(max_length=12, blank=True, help_text="A `Removal`.")
    remove_at = models.DateTimeField(null=True, help_text="The end of its grace period, while that is running.")
    hold = models.CharField(max_length=32, blank=True, help_text="Why its removal is held.")

    profile = models.CharField(max_length=253, blank=True)
    keep = models.BooleanField(default=False, help_text="Offboarding leaves it.")
    template = models.CharField(max_length=32, blank=True, help_text="The key of the template that it follows.")
    held_template = models.CharField(max_length=32, blank=True, help_text="The one that it follows after a release.")
    held_access = models.TextField(blank=True, help_text="What that one would grant, in words.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["namespace", "component", "group", "kind", "object_namespace", "name"], name="one_owned_object"
            )
        ]
        indexes = [models.Index(fields=["removal"], name="owned_by_removal")]  # The gate asks on every tick.

    def __str__(self) -> str:
        return self.address.title

    @classmethod
    def at(cls, tenant_uid: str, component: str, address: Address, **fields: object) -> "OwnedObject":
        return cls(
            namespace_id=tenant_uid,
            component=component,
            api_version=address.api_version,
            group=address.group,
            kind=address.kind,
            object_namespace=address.namespace,
            name=address.name,
            **fields,
        )

    @property
    def address(self) -> Address:
        return Address.at(self.api_version, self.kind, self.object_namespace, self.name)

    def as_ownership(self) -> Ownership:
        return Ownership(
            self.address,
            self.uid,
            self.revision,
            removal=self.removal,
            hold=self.hold,
            profile=self.profile,
            keep=self.keep,
            template=self.template,
            held_template=self.held_template,
        )
