"""Cuts an error down to what a summary quotes: the part inside all the operations that wrap it."""

import re

from unstall.model.event import COMBINED
from unstall.model.phrasing import shorten, shorten_ids

_LONGEST = 220
_LONGEST_SEARCHED = 4000
_NAME = r'"[^"]{0,400}"'
# Each says only which operation failed, and the summary has said that.
_WRAPPERS = (
    r"^Error(?: creating)?:(?: |$)",
    r"Error syncing pod\b[^:]{0,300}skipping(?:: |\" err=\")",
    r"rpc error: code = \w{1,20} desc = ",
    rf"(?:pods?|jobs\.batch) {_NAME} is (?:forbidden|invalid): ",
    r"denied (?:the )?request: |Violations details: ",
    rf"failed (?:calling webhook {_NAME}|to call webhook|to do request): ",
    rf"\b(?:Get|Head|Post) (?:{_NAME}|https?://\S{{1,400}}): ",
    rf"(?:image|reference) {_NAME}: ",
    r"pod sandbox: |network sandbox k8s_[^:]{1,600}: ",
    rf"network for sandbox {_NAME}: ",
    rf"to set up pod {_NAME} network: ",
    r"failed \(add\): ",
    rf"error adding container to network {_NAME}: ",
    rf"for volume {_NAME} ?: ",
    r"(?:containerd task|shim task|OCI runtime create failed|runc create failed): ",
    r"(?:start container process|during container init|container init caused|stderr): ",
    r"Pod was rejected: ",
    r"(?:syncing|ensure) load balancer: |Failed (?:build|deploy) model due to ",
    rf"Failed to allocate IP for {_NAME}: ",
    r"Allocate failed due to ",
    r"prepare dynamic resources: ",
    r"(?:NodePrepareResources failed|preparing devices) for [^:]{1,300}: ",
)
# What follows the error: the failure of the clean-up, or other fields of a log's entry.
_SEQUEL = r', failed to clean up sand|; also failed| Requested by user:|", ?(?:"\w{1,20}":|Reason:)'
_ENDING = r"(?:: unknown|, which is unexpected)?[.`\s]{0,8}$"


def gist_of(message: str) -> str:
    """Return the telling part of an error on one line, with no full stop."""
    text = message[-_LONGEST_SEARCHED:].replace(COMBINED, "").replace('\\"', '"')
    text = " ".join(text.replace("\\n", " ").split())
    # A driver that runs a command reports its whole result, of which only this says what failed.
    text = stderr[1] if (stderr := re.search(r'"stderr": ?"([^"]{10,})', text)) else text
    start = 0
    for found in re.finditer(f"({_SEQUEL})|{'|'.join(_WRAPPERS)}", text, re.IGNORECASE):
        if not found[1]:
            start = found.end()
        elif start:
            text = text[: found.start()]
            break
    return shorten(re.sub(_ENDING, "", shorten_ids(text[start:])), _LONGEST)
