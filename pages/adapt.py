from domainlock.runs.open_set_runs import OpenSetRun
from pages.parts.adapt.forms import client_form, vendor_form
from pages.parts.adapt.results import show_run
from pages.parts.shared.access import is_host
from pages.parts.shared.choosing import choose_run, heading
from pages.parts.shared.memory import addressed
from pages.parts.shared.watching import watch

beside = heading("Adapt").container(horizontal=True, vertical_alignment="bottom")
steps = ["Vendor", "Client", "Results"]
view: str | None = "Results"
if is_host():
    view = beside.segmented_control(
        "Step", steps, required=True, label_visibility="collapsed", **addressed("view", steps, "Results")
    )

if view == "Vendor":
    vendor_form()
elif view == "Client":
    client_form()
else:
    watch(choose_run(beside, OpenSetRun), show_run)
