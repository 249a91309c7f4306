// Streamlit builds a chart anew whenever it changes, as the map does at a click. This carries the zoom over.
if (!window.keptZooms) {
  const zooms = (window.keptZooms = new Map());
  const known = new WeakSet();
  new MutationObserver(() => {
    const chart = document.querySelector(".st-key-map .js-plotly-plot");
    if (!chart?.on || !chart.layout?.width || known.has(chart)) return;
    known.add(chart);
    const name = chart.layout.uirevision;
    if (zooms.has(name)) Plotly.relayout(chart, zooms.get(name));
    chart.on("plotly_relayout", () => {
      const { xaxis, yaxis } = chart.layout;
      zooms.set(name, { "xaxis.range": [...xaxis.range], "yaxis.range": [...yaxis.range] });
    });
  }).observe(document.body, { childList: true, subtree: true, attributeFilter: ["style"] });
}
