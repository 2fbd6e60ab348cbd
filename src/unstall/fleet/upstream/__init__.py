"""How Rancher Fleet 0.10 to 0.16 decides what to deploy, and what it then writes."""
