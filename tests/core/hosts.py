"""Hosts for the built site that change or spoil what they send."""

from urllib.parse import urlsplit

from depthlab.site.server import SiteHandler, built_site


class Host(SiteHandler):
    """A static host without COOP and COEP. A subclass's `answer` may take a request over."""

    isolated = False

    def do_GET(self):
        if not self.answer():
            super().do_GET()

    def answer(self):
        return False

    def stored(self):
        with open(self.translate_path(self.path), "rb") as file:  # noqa: PTH123
            return file.read()

    def send(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)
        return True


def plain_http_site(context):
    """Loopback counts as secure, so this address is made up, and answered from the disk."""

    def from_disk(route):
        path = built_site() / (urlsplit(route.request.url).path[1:] or "index.html")
        route.fulfill(path=path, content_type=SiteHandler.extensions_map.get(path.suffix))

    context.route("**/*", from_disk)
    return "http://classroom.test/"


def host_that_prefixes(script_name, code, isolated=False):
    """A static host that runs `code` first in a worker, where init scripts do not reach."""

    class Prefixing(Host):
        def answer(self):
            if self.path.endswith(script_name):
                return self.send(code.encode() + self.stored(), Content_Type="text/javascript")
            return False

    Prefixing.isolated = isolated
    return Prefixing
