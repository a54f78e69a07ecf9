"""How servers word their refusals. Each pattern is matched against an error's code and message, in lower case."""

import re

OVERFLOW = re.compile(
    r"context[_ ]length[_ ]exceeded|(prompt|input)( \(\d+ tokens\))?( is)? too long|request_too_large"
    r"|maximum (context|prompt|model|input) length|input token count.{0,80}exceeds"
    r"|exceed(s|ed)? (the )?(model's )?(available |max )?context (size|window|limit|length)"
    r"|(greater|longer) than the (model's )?context length|context length (is|of) only|context window exceeds"
    r"|exceeded model token limit|reduce the length of the (messages|input)|prompt exceeds max length"
    r"|range of input length|prompt token count.{0,40}exceeds|context size has been exceeded"
)
WINDOW = re.compile(
    r"(?:(?:maximum (?:context|prompt|model)|context) length (?:is|of)(?: only)?|context size|tokens allowed|tokens >"
    r"|\d >|limit of|token limit:|n_ctx:|model's context length|too large for model with) \(?(\d{3,9})"
)
# One request is over the account's tokens for a whole minute, so no wait would let it through.
OVER_RATE = re.compile(r"request too large.*(token|requested \d)")
THROTTLED = re.compile(r"rate.?limit|too many (requests|tokens, please)|throttl|per min")
SPENT = re.compile(r"insufficient[_ ](quota|balance|credits)|credit balance|billing_|usage limits|spend(ing)?.limit")
STALE_REASONING = re.compile(r"signature|encrypted.content|thinking.{0,40}block|type 'reasoning'")
_REASONING_FIELD = r"\breasoning(_content|_details)?\b"
UNWANTED_REASONING = re.compile(
    rf"{_REASONING_FIELD}.{{0,30}}(unsupported|not (supported|permitted|allowed)|unexpected|unknown)"
    rf"|(unknown|unrecognized|unexpected|unsupported|not permitted|additional propert).{{0,60}}{_REASONING_FIELD}"
)
NEEDS_RESPONSES = re.compile(r"v1/responses|responses (api|endpoint)|not accessible via the /chat/completions")
BLIND = re.compile(
    r"(not|n't|no endpoints found that) (support|accept)s? .{0,20}(image|vision|multi-?modal)(?!s? (format|type|size))"
    r"|(images?|image_url|vision|multi-?modal)\W{0,2}( inputs?| content| messages?)?( is| are)? "
    r"(not (supported|enabled|allowed|one of)|only supported|unsupported)"
    r"|not an? (multi-?modal|vision|vlm)|unknown variant .(image|input_image)|missing data required for image"
    r"|at most 0 image|content\W{0,2} must be a string|(unsupported|unknown) (content |part )+type.{0,20}image"
)

# These are matched against the code alone.
POLICY_CODE = re.compile(r"content_filter|invalid_prompt|\w+_policy(_violation)?")
BAD_INPUT_CODE = re.compile(r"\w*image\w*|data_residency_mismatch")
