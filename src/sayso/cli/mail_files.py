from sayso.backtest.mail_files import mails_in  # noqa: F401
