"""Who may ask."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

TOKEN = "a-token-of-the-tests"
RATING = {"user": "Ann", "item": "Space1", "rating": 4}


@pytest.fixture(scope="module")
def service(saved, serve_for_long):
    return serve_for_long(saved("ratings"))


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.test"},
        {"Host": "localhost.elsewhere.test:8000"},
        {"Origin": "http://elsewhere.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_another_sites_request_is_refused(service, headers):
    assert service.get("/ratings?user=U7", headers=headers).status_code == 403
    assert service.post("/ratings", json=RATING, headers=headers).status_code == 403
    assert service.ask("/ratings", user="Ann") == {"rows": []}


@pytest.mark.parametrize("host", ["localhost", "localhost:80", "127.0.0.1:80", "[::1]", "[::1]:80"])
def test_loopback_goes_by_any_of_its_names(service, host):
    assert service.ask("/starters", headers={"Host": host, "Origin": f"http://{host}"})["rows"]


def test_another_sites_page_can_neither_read_nor_write_nor_frame(service, tab, tmp_path):
    (tmp_path / "index.html").write_text(f'<iframe src="{service.address}/"></iframe>')
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        tab.goto(f"http://127.0.0.1:{other.server_port}/")
        outcomes = tab.evaluate(
            """async ([address, rating]) => {
                const body = JSON.stringify(rating), headers = {"Content-Type": "application/json"};
                const tries = [
                    fetch(address + "/ratings?user=U7").then((response) => response.text()),
                    fetch(address + "/ratings", {method: "POST", body, headers}),
                    fetch(address + "/ratings", {method: "POST", body, mode: "no-cors"}),
                    fetch(address + "/ratings", {method: "POST", body: new Blob([body]), mode: "no-cors"}),
                ];
                return (await Promise.allSettled(tries)).map((outcome) => outcome.status);
            }""",
            [service.address, RATING],
        )
        other.shutdown()
    assert outcomes == ["rejected"] * 4
    assert service.ask("/ratings", user="Ann") == {"rows": []}
    assert any("frame-ancestors" in error for error in tab.errors)


def test_any_other_address_needs_a_token(saved, python):
    run = python("-m", "nearkin", "serve", saved("baskets"), "--host", "0.0.0.0", "--port", "0")
    assert run.returncode == 1
    assert "NEARKIN_TOKEN" in run.stderr


def test_with_a_token_all_data_needs_it(saved, serve):
    service = serve(saved("ratings"), "--token", TOKEN)
    for headers in {}, {"Authorization": f"Bearer {TOKEN}x"}, {"Authorization": f"Basic {TOKEN}"}:
        for address in "/ratings?user=U7", "/starters", "/about", "/openapi.json", "/pages/%2e%2e/about":
            assert service.get(address, headers=headers).status_code == (404 if "pages" in address else 401)
        assert service.post("/ratings", json=RATING, headers=headers).status_code == 401
    right = {"Authorization": f"Bearer {TOKEN}", "Host": "shop.test"}
    assert service.ask("/ratings", user="Ann", headers=right) == {"rows": []}
    assert TOKEN not in service.log.read_text()


def test_a_page_asks_for_the_token(saved, serve, tab):
    tab.goto(serve(saved("ratings"), "--token", TOKEN).address)
    for attempt in "wrong", TOKEN:
        tab.fill("dialog input", attempt)
        tab.press("dialog input", "Enter")
        tab.wait_for_selector("#starters li" if attempt == TOKEN else "text=That token was refused")
    assert not any(TOKEN in address for address in tab.asked)
