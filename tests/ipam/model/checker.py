"""What must hold. It imports nothing of the product, and reads only answers and stored JSON."""

from ipaddress import ip_address


class Violation(AssertionError):  # noqa: N818
    pass


def require(holds, kind, detail):
    if not holds:
        raise Violation(f"{kind}: {detail}")


class Checker:
    """An address is a pair of a space and its text."""

    def __init__(self):
        self.users = {}  # the live sandbox of each address
        self.grants = {}  # the node and holder of each address
        # An address that is in use and not granted is a duplicate that waits for its second pod.
        self.minds_grants = True
        self.contested = {}  # the sandbox of each address that a restore granted elsewhere

    def given(self, sandbox, addresses):
        if sandbox.addresses:
            detail = f"{sandbox} had {sandbox.addresses}, and now gets {addresses}"
            require(addresses == sandbox.addresses, "changed", detail)
            return
        require(len(addresses) == len(sandbox.ranges), "incomplete", f"{sandbox}: {addresses}")
        for address, allowed in zip(addresses, sandbox.ranges, strict=True):
            require(address in allowed, "out of range", f"{sandbox} gets {address}")
            other = self.users.get(address)
            require(other is None, "duplicate", f"{other} and {sandbox} both have {address}")
            self.users[address] = sandbox
        sandbox.addresses = addresses
        self.check_grants(addresses)

    def refused(self, sandbox, kept):
        require(sandbox.addresses or not kept, "kept", f"{sandbox} failed, and keeps {kept}")

    def stopped(self, sandbox):
        for address in sandbox.addresses:
            del self.users[address]

    def block_changed(self, before, after):
        old = _grants_in(before)
        self.grants = {a: g for a, g in self.grants.items() if a not in old} | _grants_in(after)
        self.check_grants(old)

    def restored(self, blocks):
        self.grants = {a: grant for block in blocks for a, grant in _grants_in(block).items()}

    def check_grants(self, addresses):
        for address in addresses if self.minds_grants else ():
            if (user := self.users.get(address)) and user is not self.contested.get(address):
                node, _ = self.grants.get(address, ("nobody", ""))
                detail = f"{user} has {address}, which is granted to {node}"
                require(node == user.machine.name, "unprotected", detail)


def _grants_in(block):
    spec = block["spec"] if block else {}
    return {
        (spec["space"], str(ip_address(spec["first"]) + int(offset))): (g["node"], g["holder"])
        for offset, g in spec.get("grants", {}).items()
    }
