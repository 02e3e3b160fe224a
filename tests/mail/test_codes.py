"""One-time codes and sign-in links are hidden, and what only looks like them is kept."""

import pytest

from sayso.mail.codes import HIDDEN_CODE, HIDDEN_LINK, Secrets

KEY = "k7Qp2xVd91LmZt4w"


def shown(subject, body):
    return Secrets(subject, body).hide(f"{subject}\n{body}")


@pytest.mark.parametrize(
    ("subject", "body", "code"),
    [
        ("Sign-in attempt", "Your verification code is {}. It lasts 10 minutes.", "731904"),
        ("{} is your Pictogram code", "Hello Kim", "731904"),
        ("{} is your verification code", "", "G-731904"),
        ("Your code", "Hello,\n\nHere it is:\n\n{}\n\n© 2027 Bank, 10115 Berlin", "731 904"),
        ("Hello", "Use {} to sign in.", "7319"),
        ("Hello", "To verify your address, enter the number below.\n\n  {}\n", "731904"),
        ("Hello", "Here is the Guard code you need to log in:\n\n{}\n", "F7K2M"),
        ("Confirmation code: {}", "Enter it in the open window.", "QXT-PLM"),
        ("Welcome", "Your login code is {}", "wolf-tree-lamp"),
        ("Welcome", "Your one-time passcode: {}", "KQWZPT"),
        ("Payment", "OTP for your payment of EUR 1250 with the card ending 4421 is {}", "55102938"),
        ("Welcome", "Your temporary password is: {}", "xT7#kd-Wq"),
        ("Security code", "{}", "7 3 1 9 0 4"),
        ("Hello", "Your PIN is {}.", "2019"),
        ("Your confirmation code is {}", "Use this single-use code:\n\n{}\n", "kqzvbmwe"),
        ("Hello", "Here is the code you need to log in:\n\nFrom Germany\n\n{}\n", "KTWRB"),
        ("Welcome", "Your password has been automatically generated: {}", "Lq8#vT2m$Xz9"),
        ("Order 1042", "Enter this code to confirm your order: {}", "731904"),
        ("Hello", "We got a request for a security code. Enter {} in the app.", "731904"),
        ("Hello", "Your verification code for your account at\nthe shop is {}", "731904"),
        ("Hello", "{}\n\nThis is your sign-in code.", "731904"),
        ("Hello", "Here is your code.\n\n{}", "731904"),
        ("Hello", "Your access code is below. It lasts an hour. {}", "731904"),
        ("Hello", "Your backup codes are these.\n\n1. {}", "7319 0455"),
        ("Anmeldung", "Ihr Bestätigungscode lautet {}.", "731904"),
        ("Hallo", "Geben Sie {} ein, um sich anzumelden.", "731904"),
        ("Hallo", "Die TAN für Ihre Überweisung: {}", "731904"),
        ("Connexion", "Votre code de vérification est le {}.", "731904"),
        ("Bonjour", "Voici votre code à usage unique\xa0: {}", "731\u202f904"),
        ("Hola", "{} es tu código de verificación.", "731904"),
        ("Hola", "Tu clave de un solo uso es {}", "731-904"),
        ("Ciao", "Il tuo codice di verifica è {}", "731904"),
        ("Olá", "O seu código de segurança é {}", "731904"),
        ("Olá", "Use o código {} para entrar.", "A7K29Q"),
        ("Hallo", "Je verificatiecode is {}", "731904"),
        ("Hallo", "Uw eenmalige code:\n{}", "73 19 04"),
    ],
)
def test_a_one_time_code_is_hidden_and_nothing_else(subject, body, code):
    expected = f"{subject}\n{body}".replace("{}", HIDDEN_CODE)
    assert shown(subject.format(code), body.format(code)) == expected


def test_a_code_is_hidden_wherever_else_the_mail_repeats_it():
    body = "Your security code is 731 904.\nOr open https://app.example/c/731904"
    assert "904" not in shown("731904 – Bank", body)


@pytest.mark.parametrize(
    ("subject", "body", "link"),
    [
        ("Hello", "Open {}.", f"https://app.example/password/reset/{KEY}"),
        ("Hello", "({})", "https://app.example/login?token=abcdefgh"),
        ("Hello", "{}", "https://app.example/reset/abc123"),
        ("Hello", "Forgot your password? Go here.\n{}", f"https://c.example/{KEY}"),
        ("Hello", "<{}>", f"https://shop.example/account/activate/77/{KEY}"),
        ("Hello", "{}", f"https://filter.example/?url=https%3A%2F%2Fa.example%2Fmagic%2F{KEY}"),
        ("Hello", "{}", f"https://app.example/cb#access_token={KEY}"),
        ("Hello", "Sign in to see your order: {}", f"https://click.example/{KEY}"),
        ("Reset your password", "If the button fails, copy this.\n{}", f"https://c.example/{KEY}"),
        ("Hello", "Please confirm your email address.\n\n{}", f"https://c.example/{KEY}"),
        ("Hallo", "Hier können Sie Ihr Passwort zurücksetzen:\n{}", f"https://c.example/{KEY}"),
        ("Bonjour", "Pour réinitialiser votre mot de passe : {}", f"https://c.example/{KEY}"),
        ("Tu enlace de acceso", "{}", f"https://c.example/{KEY}"),
        ("Ciao", "Clicca qui per accedere: {}", f"https://c.example/{KEY}"),
        ("Redefinir a sua senha", "{}", f"www.c.example/r/{KEY}"),
        ("Hallo", "Klik om in te loggen: {}", f"https://c.example/{KEY}"),
    ],
)
def test_a_sign_in_or_reset_link_is_hidden_and_nothing_else(subject, body, link):
    assert shown(subject, body.format(link)) == f"{subject}\n{body.format(HIDDEN_LINK)}"


@pytest.mark.parametrize(
    ("subject", "body"),
    [
        ("Order 731904", "Where is 731904? I paid 1250 on 2026-12-03. Call me on 555 0134."),
        ("Hello", "My postal code is 10115, the order code is 731904 and the error code 4012."),
        ("Sale", "Use code WINTER25 at the till. Your discount code: 202712"),
        ("Hello", "I never got the verification code for order 731904, invoice no. 88213."),
        ("Hello", "I never got a security code. It is about 73190."),
        ("Your order", "Order number:\n731904\n\nLog in at https://shop.example/account/login"),
        ("Hello", "I cannot log in. Please use 55512 as the reference."),
        ("Booking", "Your booking confirmation code is 731904."),
        ("Versand", "Sendungscode: 731904, Bestellnummer 88213, Gutscheincode 5512"),
        ("Colis", "Votre code de suivi est 731904, code postal 75011."),
        ("Pedido", "El código de seguimiento es 731904."),
        ("Pedido 77120", "El código de mi pedido es 77120."),
        ("No verification code", "I never got the verification code. My order is 550021."),
        ("Delivery", "The door code is 4471. HS code 691200."),
        ("Ordine", "Il codice ordine è 731904."),
        ("Encomenda", "O código de rastreio é 731904."),
        ("Pakket", "Je track & trace code is 3SABCD123456."),
        ("Shipped", f"https://carrier.example/track?code=00340434161094042557&token={KEY}"),
        ("Shipped", f"https://shop.example/55/orders/{KEY}/authenticate?key={KEY}"),
        ("Shipped", f"Track your parcel:\nhttps://c.example/{KEY}\n\nReset your password here."),
        ("Shipped", f"https://magic-mugs.example/tracking/{KEY}"),
        ("Photo", f"I cannot log in. Here is a picture: https://pictures.example/{KEY}"),
        ("Help", "To reset your password, read https://shop.example/help/reset-password"),
    ],
)
def test_order_numbers_and_tracking_links_are_kept(subject, body):
    assert shown(subject, body) == f"{subject}\n{body}"


def test_a_mail_with_both_keeps_its_order_number_and_its_tracking_link():
    body = (
        "Your security code for order 88213 is {}.\nOrder: 88214\n"
        f"Follow it at https://carrier.example/tracking/{KEY}"
    )
    assert shown("Order #88213", body.format("731904")).endswith(body.format(HIDDEN_CODE))
