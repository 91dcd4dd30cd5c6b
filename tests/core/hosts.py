"""Hosts for the built site that change or spoil what they send."""

from depthlab.site.server import SiteHandler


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
