"""What one reading of the cluster says of its addresses. Nothing here makes a request."""
