from tests.routes import ANYONE, SIGNED_IN, Rule

ROUTES = {
    "health": Rule(ANYONE, ANYONE),
    "api": Rule(ANYONE, ANYONE),
    "accounts:login": Rule(ANYONE, ANYONE),
    "accounts:logout": Rule(post=SIGNED_IN),
    "accounts:password": Rule(SIGNED_IN, SIGNED_IN),
    "accounts:tokens": Rule(SIGNED_IN, SIGNED_IN),
    "accounts:revoke_token": Rule(post=SIGNED_IN),
    "accounts:reset": Rule(ANYONE, ANYONE, args={"uidb64": "token"}),
    "accounts:setup": Rule(ANYONE, ANYONE, args={"token": "setup_token"}),
}
