from domainlock.runs.open_set_runs import OpenSetRun
from pages.parts.adapt.forms import client_form, vendor_form
from pages.parts.adapt.results import show_run
from pages.parts.shared.access import is_host
from pages.parts.shared.choosing import choose_run, heading
from pages.parts.shared.memory import addressed
from pages.parts.shared.watching import watch
from pages.parts.shared.widgets import one_of

beside = heading("Adapt").container(horizontal=True, vertical_alignment="bottom")
view, steps = "Results", ["Vendor", "Client", "Results"]
if is_host():
    with beside:
        view = one_of("Step", steps, view, label_visibility="collapsed", **addressed("view", steps, view))

if view == "Vendor":
    vendor_form()
elif view == "Client":
    client_form()
else:
    watch(choose_run(beside, OpenSetRun), show_run)
