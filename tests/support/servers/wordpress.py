"""A real WordPress from Debian's packages, on loopback, with no way out to the network."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from getpass import getuser
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import pytest

from tests.support.waiting import needs, wait_for

PACKAGE = Path("/usr/share/wordpress")
MARIADB = shutil.which("mariadbd") or "/usr/sbin/mariadbd"
WORDPRESS_MARKS = [
    needs("php", MARIADB),
    pytest.mark.skipif(not PACKAGE.is_dir(), reason="not installed: wordpress"),
    pytest.mark.xdist_group("wordpress"),
]

CONFIG = """<?php
foreach (json_decode(file_get_contents(__DIR__ . '/constants.json')) as $name => $value) {
    define($name, $value);
}
function wp_mail() { return false; }
$table_prefix = 'site_';
if (!defined('ABSPATH')) { define('ABSPATH', __DIR__ . '/'); }
require_once ABSPATH . 'wp-settings.php';
"""
PLUGIN = """<?php
add_filter('pre_http_request', fn() => new WP_Error('closed', 'This site stays on loopback.'));
add_shortcode('boom', fn() => 'SHORTCODE RAN');
wp_embed_register_handler('clip', '#https://clips\\.example/#', fn() => 'EMBED RAN');
add_action('rest_after_insert_post', function () {
    if (@unlink(ABSPATH . 'fail-after-saving')) { http_response_code(500); exit; }
});
"""
THEME = "<?php while (have_posts()) { the_post(); the_title('<h1>', '</h1>'); the_content(); }"
INSTALL = """<?php
define('WP_INSTALLING', true);
function wp_install_defaults() {}
require 'wp-load.php';
require 'wp-admin/includes/upgrade.php';
$ids = ['administrator' => wp_install('Blog', 'administrator', 'a@blog.example', false)['user_id']];
wp_insert_term('Uncategorized', 'category');
foreach (['author', 'contributor'] as $role) {
    $ids[$role] = wp_insert_user(['user_login' => $role, 'role' => $role, 'user_pass' => $role]);
}
echo json_encode(array_map(
    fn($id) => WP_Application_Passwords::create_new_application_password($id, ['name' => 't'])[0],
    $ids
));
"""


class Site:
    """Each user is named for their role. Permalinks are plain, as on a new site."""

    def __init__(self, url, root, passwords):
        self.url, self.root, self.passwords = url, root, passwords

    def settings(self, user="administrator"):
        """A site's `publish` table."""
        return {"to": "wordpress", "url": self.url, "user": user, "password": self.passwords[user]}

    def call(self, method, route, fields=None, **query):
        """What a person does in the dashboard."""
        response = httpx2.request(
            method,
            self.url,
            params={"rest_route": f"/wp/v2/{route}", **query},
            json=fields,
            auth=("administrator", self.passwords["administrator"]),
            trust_env=False,
            verify=False,  # it is http, and loading the certificates is slow
            timeout=60,
        )
        return response.raise_for_status().json()

    def fail_after_the_next_save(self):
        (self.root / "fail-after-saving").touch()


@contextmanager
def wordpress():
    with ExitStack() as stack:
        # Not pytest's folder, whose path can be too long for a socket.
        home = Path(stack.enter_context(TemporaryDirectory(prefix="wordpress-")))
        root, socket = home / "site", home / "db.sock"
        (home / "data" / "blog").mkdir(parents=True)
        database = [MARIADB, "--no-defaults", f"--user={getuser()}", f"--datadir={home / 'data'}"]
        database += [f"--socket={socket}", "--skip-networking", "--skip-grant-tables"]
        database += ["--skip-innodb", "--default-storage-engine=MyISAM"]
        stack.enter_context(_running(database, home / "db.log"))
        _lay_out(root)
        web = ["php", "-d", "opcache.enable_cli=1", "-S", "127.0.0.1:0", "-t", root]
        stack.enter_context(_running(web, home / "web.log", PHP_CLI_SERVER_WORKERS="3"))

        def log(name):
            return (home / name).read_text()

        url = wait_for(lambda: re.search(r"\((http://[\d.:]+)\)", log("web.log")), "PHP")[1]
        wait_for(lambda: "ready for connections" in log("db.log"), lambda: log("db.log"))
        constants = {
            "DB_HOST": f"localhost:{socket}",
            "DB_NAME": "blog",
            "DB_USER": "blog",
            "DB_PASSWORD": "",
            "DB_CHARSET": "utf8mb4",
            "WP_HOME": url,
            "WP_SITEURL": url,
            "WP_DEFAULT_THEME": "plain",
            "WP_HTTP_BLOCK_EXTERNAL": True,
            "DISABLE_WP_CRON": True,
            # Anywhere else, application passwords work over HTTPS only.
            "WP_ENVIRONMENT_TYPE": "local",
        }
        (root / "constants.json").write_text(json.dumps(constants))
        installed = subprocess.run(["php"], input=INSTALL, cwd=root, capture_output=True, text=True)
        assert installed.stdout.startswith("{"), installed.stdout + installed.stderr
        yield Site(url, root, json.loads(installed.stdout))


def _lay_out(root):
    left_out = shutil.ignore_patterns("wp-content", "wp-config.php", "js", "images", ".htaccess")
    shutil.copytree(PACKAGE, root, ignore=left_out, ignore_dangling_symlinks=True)
    for name, text in {
        "wp-config.php": CONFIG,
        "wp-content/mu-plugins/tests.php": PLUGIN,
        "wp-content/themes/plain/index.php": THEME,
        "wp-content/themes/plain/style.css": "/* Theme Name: plain */",
    }.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@contextmanager
def _running(command, log, **variables):
    with (
        log.open("w") as output,
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=os.environ | variables,
            start_new_session=True,
        ) as process,
    ):
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)
