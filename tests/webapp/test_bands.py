"""Risk bands typed in the app, in French, on screens that pass the accessibility check."""

from accessibility import violations
from playwright.sync_api import expect


def test_she_types_her_bands_and_the_calculator_gives_her_advice(visiting, ward):
    her = visiting(locale="fr-FR")
    page = her.page
    her.review(ward(), "exit")
    her.press("#bands")
    her.type("#band-1-advice-fr", "Appeler le réanimateur")
    expect(page.locator("#band-1 .problem")).to_contain_text("Indiquez le risque")
    her.type("#band-1-from", "12,5")
    expect(page.locator("#band-1 .problem")).to_contain_text("pourcentage entier")
    her.type("#band-1-from", "7,5 %")
    her.type("#band-1-advice-en", "Call intensive care")
    her.type("#band-2-from", "0")
    her.type("#band-3-from", "10")
    page.click("#band-3-remove")
    expect(page.locator("#band-4")).to_have_count(0)
    expect(page.locator("#band-3-from")).to_have_value("")
    her.press("#back")
    her.build()
    calculator = page.frame_locator("#calculator")
    expect(calculator.locator(".band")).to_have_text("7,5 % ou plus Appeler le réanimateur")
    calculator.locator("#language").click()
    expect(calculator.locator(".band")).to_have_text("7.5% or more Call intensive care")

    her.press("#start-revise")
    her.press("#bands")
    her.type("#band-1-advice-fr", "Appeler le senior")
    her.type("#band-3-from", "90")
    her.press("#back")
    assert "tranches de risque" in her.build()
    expect(calculator.locator(".band")).to_have_text("7,5 % à moins de 90 % Appeler le senior")


def test_the_main_screens_are_accessible(her, ward):
    found = {}

    def check(screen):
        her.page.evaluate("document.querySelectorAll('details').forEach((d) => { d.open = true; })")
        found[screen] = violations(her.page)

    check("home")
    her.start("cohort", ward(hindsight=True))
    check("data")
    her.choose("#option-outcome", "exit")
    her.press("#continue")
    check("review")
    for screen, link in (("column", "#c1-name"), ("bands", "#bands")):
        her.press(link)
        check(screen)
        her.press(".bar .primary")
    her.build()
    check("result")
    her.press("#start-revise")
    check("revise")
    her.page.goto(her.page.url.partition("/runs/")[0])
    check("project")
    assert {screen: faults for screen, faults in found.items() if faults} == {}
