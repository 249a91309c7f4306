"""Each step has one idea, one picture and one thing to try. All of them work from the recorded runs."""

from collections.abc import Callable

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from domainlock.evaluation.audit_charts import attack_figure
from domainlock.evaluation.open_set import CalledUnknown
from domainlock.evaluation.training_charts import accuracy_figure, score_figure
from domainlock.runs.catalogue import RECORDED_CLIENT, RECORDED_DSO, RECORDED_PRINTED_DSO, RECORDED_VENDOR, recorded_run
from pages.parts.map.charts import activation_chart
from pages.parts.shared.choosing import demo_button, open_set_demo_button
from pages.parts.shared.memory import bound
from pages.parts.shared.models import explainer_of, map_of, view_of
from pages.parts.shared.watching import replay
from pages.parts.shared.widgets import link, one_of, picture, show_figure
from pages.parts.tour.charts import baseline_chart, convergence_chart, dso_chart, weighting_chart

_BALL = r"\frac{1}{2n}\sum_i (n u_i - 1)^2 \le \rho"
_SAMPLES = 5


def it_works_elsewhere(words: DeltaGenerator, chart: DeltaGenerator) -> None:
    run = recorded_run()
    with chart:
        baseline_chart(run.result)
    with words:
        st.markdown(
            "This network learned to read **handwritten** digits, and saw nothing else. Yet it reads printed and "
            "scanned ones too. Each kind of image is a **domain**. Whoever copies the model gets those other domains "
            "for nothing."
        )
        label = "**Try it:** pick a domain, and see its answers"
        domain = st.selectbox(label, run.config.locations, 2, **bound("domain"))
        with st.container(horizontal=True, gap="xsmall"):
            for found in explainer_of(run).explain_samples([domain], _SAMPLES):
                assert found.pixels is not None
                picture(found.pixels, 64, f"A digit of {domain}", f"reads {found.unlocked_answer}")


def lock_it(words: DeltaGenerator, chart: DeltaGenerator) -> None:
    run = recorded_run()
    with words:
        st.markdown(
            "Now the network also learns to **fall silent** on images of the other domains, and to give them all one "
            "answer. It needs no labels for them. The dotted lines are a twin without the lock, and 10% is a guess."
        )
        points = replay(run.points, "**Try it:** drag back to where the lock starts", "lock_step")
        with st.expander("The formula"):
            st.latex(
                r"\mathrm{CE}(f(x), y) + \mathrm{CE}(f(u), d) + \log\Big(1 + 20\,\frac{\|h(u)\|_1}{\|h(x)\|_1}\Big)"
            )
            st.caption("The main terms: x is authorized, u is not, d is a decoy class, and h is the last hidden layer.")
        demo_button()
    with chart:
        show_figure(accuracy_figure(run.setup, points, height=440))


def the_ball(words: DeltaGenerator, chart: DeltaGenerator) -> None:
    from domainlock.serving.lessons import weigh_batch

    run = recorded_run()
    with words:
        st.markdown(
            "What if the owner has no image of any other domain? **DSO** teaches wrong labels on a second batch, and "
            "gives its hardest images more weight, within a ball around equal weights.\n\n"
            "**As printed**, that batch is the owner's own images. Weights only move among them, so nothing shows the "
            "network where its domain ends. Our default **restyles** the batch. The same objective then shuts out "
            "what looks different enough, which print does not."
        )
        radius = st.slider("**Try it:** widen the ball's radius (ρ)", 0.01, 3.0, 0.3, **bound("rho"))
        batch = weigh_batch(explainer_of(run), map_of(run).sample, radius)
        unused = batch.weights.count(0)
        st.caption(f"These weights lie {batch.divergence:.2f} from equal. {unused} images count for nothing.")
        with st.expander("The formula"):
            st.latex(r"\min_{u \ge 0,\ \sum u_i = 1} \|u - \ell\|^2 \quad\text{with}\quad " + _BALL)
            st.caption("ℓ holds the images' losses, and the sum is the χ² divergence from equal weights.")
        with st.expander("How many images does the theory ask for?"):
            st.latex(
                r"\frac{30\,c^2}{\sqrt n}\Big(\tfrac12 + \sqrt{u + \log n}\Big)"
                r"\Big(\sqrt{\max(\tfrac{c}{c-1}, 2)} + \tfrac12\Big)^2"
            )
            st.caption(
                "The DSO paper's bound on excess risk (Theorem 1.5), with c = √(1 + 2ρ), losses up to 1, and 95% "
                "confidence for a single model. Above the dashed line, it promises nothing."
            )
            convergence_chart(radius)
    with chart:
        dso_chart(recorded_run(RECORDED_PRINTED_DSO).result, recorded_run(RECORDED_DSO).result)
        weighting_chart(batch)


def splice(words: DeltaGenerator, chart: DeltaGenerator) -> None:
    run = recorded_run(RECORDED_VENDOR)
    with words:
        st.markdown(
            "Inside the network, an image is a list of numbers, its **features**. Replace one image's strongest with "
            "those of another class, and you get a **negative**: something that belongs to no class. Negatives teach "
            "a model to say “unknown”."
        )
        percent = st.slider("**Try it:** splice more of them (d, in %)", 1.0, 60.0, 15.0, 1.0, "%g", **bound("d"))
        pair = st.number_input("Pair of images", 1, 99, **bound("parents"))
        with st.expander("The formula"):
            st.latex(
                r"n_k = \begin{cases} b_k & a_k \text{ is in the top } d\% \text{ of } a \\ "
                r"a_k & \text{otherwise} \end{cases}"
            )
        link("See negatives on the map", "map", "scatter_plot", run=run.id, d=f"{percent:g}")
    view = view_of(run, "before", map_of(run).recipe._replace(percent=percent))
    ancestry = view.ancestry(point := view.images + pair % len(view.parents))
    assert ancestry is not None
    with chart:
        with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
            for parent, name in zip(ancestry.parents, ("First", "Second"), strict=True):
                picture(view.thumbnails[parent].numpy(), 96, f"The {name.lower()} parent", name)
            st.metric("An ordinary network calls their negative", view.answers[point])
        activation_chart(ancestry, height=340, dot=11)


def adapt(words: DeltaGenerator, chart: DeltaGenerator) -> None:
    client = recorded_run(RECORDED_CLIENT)
    with words:
        st.markdown(
            "An owner can also **hand a model on**. This vendor knew handwritten 0 to 5. The client has printed "
            "0 to 9, no labels, and none of the vendor's images. It must read the digits that the vendor knew "
            "(OS\\*), and call the rest unknown (UNK). HOS is high only if both are."
        )
        points = replay(client.points, "**Try it:** replay the client's steps", "client_step")
        st.caption("Some of what it calls unknown in the end")
        with st.container(horizontal=True, gap="xsmall"):
            for image in client.read(CalledUnknown).images[:8]:
                st.image(image, width=44, alt="A digit called unknown")
        with st.expander("The formula"):
            st.latex(r"\mathrm{HOS} = \frac{2 \cdot \mathrm{OS}^* \cdot \mathrm{UNK}}{\mathrm{OS}^* + \mathrm{UNK}}")
        with st.container(horizontal=True, vertical_alignment="center"):
            open_set_demo_button()
            link("Watch its map move", "map", "scatter_plot", run=client.id, network="In training")
    with chart:
        show_figure(score_figure(client.setup, points, height=440))


def undo_it(words: DeltaGenerator, chart: DeltaGenerator) -> None:
    run = recorded_run()
    setup, levels = run.audit.setup, ["Its answers", "Its weights", "Labels too", "A copy"]
    with words:
        st.markdown("A lock is as strong as the easiest way round it. An **audit** tries the standard ones.")
        has = one_of("**Try it:** what has the attacker got?", levels, **bound("has"))
        known = run.audit.result.judgements[: levels.index(has) + 1]
        st.text(known[-1].words)
        link("Now try to get past the guard yourself", "authorize", "draw", run=run.id, mode="Play")
    with chart:
        allowed = {judgement.access for judgement in known}
        findings = [found for found in run.audit.points if setup.attacks[found.probe].access in allowed]
        show_figure(attack_figure(setup, findings, rows_to_come=False))
        if any(found.control_accuracy is not None for found in findings):
            st.caption("The grey diamonds are a control: the same effort, spent without our model.")


STEPS: dict[str, Callable[[DeltaGenerator, DeltaGenerator], None]] = {
    "A model works where it was never meant to": it_works_elsewhere,
    "Lock it": lock_it,
    "Imagine another domain: the χ² ball": the_ball,
    "Splice two images' features": splice,
    "Adapt it as a client": adapt,
    "Try to undo the lock": undo_it,
}
