"""Refusing fields that a route would ignore. A mistyped false_accept_rate must not pass unseen."""

from fastapi import HTTPException, Request

_UPLOADS = ("file", "files")


async def check_fields(request: Request) -> None:
    """Raise 422 unless each field is the route's own: a POST's in its form, others' in the URL."""
    route = request.scope["route"].dependant
    known = [field.name for field in (*route.body_params, *route.query_params)]
    if request.method == "POST" and request.query_params:
        raise HTTPException(422, f"send {', '.join(known)} as a multipart form, not in the URL")
    given = await request.form() if request.method == "POST" else request.query_params
    for name, value in given.items():
        if name not in known:
            wanted = ", ".join(known) or "none"
            raise HTTPException(422, f"there is no field {name[:40]!r}; this route takes {wanted}")
        if name != "files" and len(given.getlist(name)) > 1:
            raise HTTPException(422, f"{name}: give one at a time")
        if name in _UPLOADS and isinstance(value, str):
            raise HTTPException(422, f"{name}: upload a file, as with curl -F {name}=@take.wav")
