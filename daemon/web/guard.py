"""Who may ask: the login, the Bearer header, and the check that a form is one of ours."""

from flask import Blueprint, Response, abort, g, make_response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from . import auth
from .context import config, is_for_a_program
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
    if not auth.is_ticket(token, "cookie", cookie):
        if is_for_a_program():
            abort(401, "Send the header `Authorization: Bearer TOKEN`. `pondpower login` prints the token")
        return render_template("login.html"), 401
    g.csrf = auth.form_key(token, cookie)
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
        return render_template("login.html")
    token, given = read_token(config().data_dir), request.form.get("token", "").strip()
    if not (auth.same(given, token) or auth.is_ticket(token, "link", given)):
        if auth.is_ticket(token, "cookie", request.cookies.get(_cookie_name(), "")):  # an old link, bookmarked
            return redirect(url_for("now.page"), 303)
        g.error = "That link has expired" if "." in given else "That is not the token"
        return render_template("login.html"), 401
    response = make_response(redirect(url_for("now.page"), 303))
    https_only = config().web.page_url().startswith(f"https://{request.host}")
    cookie, life_s = auth.ticket(token, "cookie"), auth.LIFE_S["cookie"]
    response.set_cookie(_cookie_name(), cookie, life_s, secure=https_only, httponly=True, samesite="Lax")
    return response


@routes.post("/logout")
def logout() -> ResponseReturnValue:
    response = redirect(url_for(".login"), 303)
    response.delete_cookie(_cookie_name())
    return response


def _cookie_name() -> str:
    """Browsers share cookies between the ports of a host, which may serve several ponds."""
    return f"pondpower-{config().name}"
