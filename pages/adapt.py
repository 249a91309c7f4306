from domainlock.runs.kinds import OpenSetRun
from pages.parts.access import is_host
from pages.parts.choosing import choose_run, heading
from pages.parts.memory import addressed
from pages.parts.open_set_forms import client_form, vendor_form
from pages.parts.open_set_results import show_run
from pages.parts.watching import watch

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
