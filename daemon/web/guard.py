"""Who may ask: the login, the Bearer header, and the check that a form is one of ours."""

from flask import Blueprint, Response, abort, after_this_request, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from . import auth
from .context import config, is_for_a_program, page_before
from .token import read_token

routes = Blueprint("guard", __name__)

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@routes.before_app_request
def admit() -> ResponseReturnValue | None:
    if request.endpoint in ("static", "guard.login"):
        return None
    token, cookie = read_token(config().data_dir), request.cookies.get(_cookie_name(), "")
    scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer" and auth.same(bearer.strip(), token):
        return None  # another site cannot make a browser send this header
    if not (login_id := auth.login_id(config().data_dir, token, cookie)):
        if is_for_a_program():
            abort(401, "Send the header `Authorization: Bearer TOKEN`. `pondpower login` prints the token")
        return _login_form(request.form.get("back", "/") if request.method == "POST" else request.full_path), 401
    g.login_id, g.csrf = login_id, auth.form_key(token, cookie)
    if request.method == "POST" and not auth.same(request.form.get("csrf", ""), g.csrf):
        abort(403, "That form is out of date, or came from another site. Reload the page and try again")
    return None


@routes.after_app_request
def protect(response: Response) -> Response:
    response.headers.update(HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    if response.status_code == 401:
        response.headers["WWW-Authenticate"] = 'Bearer realm="pondpower"'
    return response


@routes.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    if request.method != "POST":
        return _login_form("/")
    token, given = read_token(config().data_dir), request.form.get("token", "").strip()
    link = auth.read_ticket(token, "link", given.rpartition("#")[2])  # the whole link may have been pasted
    response = redirect(page_before() or "/", 303)
    if auth.same(given, token) or (link and not link.expired):
        https_only = config().web.page_url().startswith(f"https://{request.host}")
        cookie, life_s = auth.ticket(token, "cookie"), auth.LIFE_S["cookie"]
        response.set_cookie(_cookie_name(), cookie, life_s, secure=https_only, httponly=True, samesite="Lax")
        return response
    if auth.login_id(config().data_dir, token, request.cookies.get(_cookie_name(), "")):  # an old link, bookmarked
        return response
    error = "That link has expired" if link else "That is not the token or a login link of this pond"
    return _login_form(request.form.get("back", "/"), error), 401


@routes.post("/logout")
def logout() -> ResponseReturnValue:
    @after_this_request
    def forget(response: Response) -> Response:
        response.delete_cookie(_cookie_name())
        return response

    if "login_id" in g:
        auth.log_out(config().data_dir, g.login_id)
    return redirect(url_for(".login"), 303)


def _login_form(back: str, error: str = "") -> str:
    return render_template("login.html", back=back, error=error)


def _cookie_name() -> str:
    """Browsers share cookies between the ports of a host, which may serve several ponds."""
    return f"pondpower-{config().name}"
