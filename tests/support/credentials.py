"""Made-up credentials. They are generated, so no secret scanner finds one in the repository."""

import string

LABELLED = [
    'pwd = "§"',
    "connect(host='db', password='§')",
    'password: str = "§"',
    'os.environ["GH_TOKEN"] = "§"',
    '{"Authorization": "Bearer §"}',
    '{"clientSecret": "§", "n": 1}',
    r'"source": ["api_key = \"§\"\n"]',
    "requests.get(url, auth=('ann', '§'))",
    "Driver={ODBC};Server=db;UID=ann;PWD=§;",
    "Server=db;Pwd={§};",
    "host=db user=ann password=§ dbname=shop",
    "postgresql://ann:§@db/shop",
    "https://example.org/v1?apikey=§&q=1",
    "  password: §",
    "aws_secret_access_key = §",
    "export SERVICE_TOKEN=§",
    "x-api-key: §",
    "mysql --password §",
    "curl -u ann:§ https://example.org",
    "<password>§</password>",
    "CREATE USER ann PASSWORD '§';",
    "db_password <- '§'",
    "my password is §",
]
"""The ways in which people write a credential, which takes the place of `§`."""
TOKEN_PREFIXES = ["ghp_", "hf_", "sk-", "glpat-", "sk_live_"]
"""Each makes a token with 36 more characters, which is recognised without a label."""


def made_up(random, length, alphabet=string.ascii_letters + string.digits):
    text = "".join(random.choices(alphabet, k=length))
    return f"{text[:3]}7K4Q{text[7:]}" if "7" in alphabet else text
