// Draws each element with data-map once it is seen: the points in data-points, or the clusters that data-places serves.
// The library and the outlines are fetched only then.
{
  const vendor = new URL("../vendor/", document.currentScript.src);
  const NEAREST_ZOOM = 18;
  const APART = 38; // Pixels between the centres of two clusters, so that neither covers the other.
  const element = (name, properties) => Object.assign(document.createElement(name), properties);
  const grouped = (number) => number.toLocaleString("en");
  const short = new Intl.NumberFormat("en", { notation: "compact" }).format;

  async function json(address, signal) {
    const answer = await fetch(address, { signal });
    if (!answer.ok) throw new Error(answer.statusText);
    return answer.json();
  }

  const include = (name, properties) =>
    new Promise((onload, onerror) => document.head.prepend(element(name, { ...properties, onload, onerror })));
  let library, outlines;
  const loadLibrary = () =>
    (library ??= Promise.all([
      include("link", { rel: "stylesheet", href: new URL("leaflet/leaflet.css", vendor) }),
      include("script", { src: new URL("leaflet/leaflet.js", vendor) }),
      include("script", { src: new URL("topojson-client/topojson-client.min.js", vendor) }),
    ]));

  // The outlines are drawn for a globe. On a flat map, a coast that crosses the date line must go on beyond it.
  const unwrapped = (ring) => {
    const isAcross = ring.some(([x], at) => at && Math.abs(x - ring[at - 1][0]) > 180);
    return ring.map(([x, y]) => [y, isAcross && x < 0 ? x + 360 : x]);
  };
  const loadOutlines = () =>
    (outlines ??= json(new URL("world-atlas/countries-50m.json", vendor)).then((world) =>
      topojson.feature(world, world.objects.countries).features.flatMap(({ properties: { name }, geometry }) => {
        const parts = geometry.type === "Polygon" ? [geometry.coordinates] : geometry.coordinates;
        return name === "Antarctica" ? [] : [{ name, parts: parts.map((rings) => rings.map(unwrapped)) }];
      }),
    ));

  async function drawOutlines(map) {
    map.attributionControl.addAttribution("Outlines: Natural Earth");
    const names = L.layerGroup().addTo(map);
    const countries = (await loadOutlines()).map(({ name, parts }) => {
      L.polygon(parts, { className: "land", interactive: false }).addTo(map);
      const [mainland] = parts.reduce((most, part) => (part[0].length > most[0].length ? part : most));
      return { name, box: L.latLngBounds(mainland), centre: L.PolyUtil.polygonCenter(mainland, map.options.crs) };
    });
    const label = () => {
      names.clearLayers();
      for (const { name, box, centre } of countries) {
        const width = map.project(box.getNorthEast()).x - map.project(box.getSouthWest()).x;
        if (width < 50 + 9 * name.length || !map.getBounds().contains(centre)) continue;
        const icon = L.divIcon({ className: "country", iconSize: [0, 0], html: element("span", { textContent: name, ariaHidden: "true" }) });
        L.marker(centre, { icon, interactive: false, keyboard: false, pane: "shadowPane" }).addTo(names);
      }
    };
    map.on("moveend", label);
    label();
  }

  function pin(at, text, title, size, kind = "") {
    const icon = L.divIcon({ className: `pin ${kind}`, iconSize: [size, size], html: element("span", { textContent: text }) });
    return L.marker(at, { icon, title, riseOnHover: true });
  }

  function showPoints(map, part, hasTiles) {
    const points = JSON.parse(part.dataset.points);
    // Outlines say nothing about a street, so a single place is shown in its country.
    const maxZoom = points.length > 1 ? NEAREST_ZOOM : hasTiles ? 15 : 5;
    map.fitBounds(points.map(({ at }) => at), { maxZoom, padding: [48, 48] });
    // Letters that are at the same place stand side by side.
    const taken = [];
    for (const { at, letter, title } of points) {
      const pixel = map.project(at);
      const marker = pin(at, letter, title || "Here", letter ? 26 : 16, letter && letter !== "A" ? "other" : "").addTo(map);
      marker.getElement().style.translate = `${22 * taken.filter((each) => each.distanceTo(pixel) < 14).length}px`;
      taken.push(pixel);
    }
  }

  // The server gathers by squares. Two clusters on either side of an edge may still touch, and the larger takes both.
  function joined(map, clusters) {
    const kept = [];
    for (const cluster of clusters.sort((one, other) => other.count - one.count)) {
      const pixel = map.project(cluster);
      const box = L.latLngBounds([cluster.south, cluster.west], [cluster.north, cluster.east]);
      const near = kept.find((each) => each.pixel.distanceTo(pixel) < (each.count > 1 ? APART : APART / 3));
      if (near) Object.assign(near, { count: near.count + cluster.count, box: near.box.extend(box) });
      else kept.push({ ...cluster, pixel, box });
    }
    return kept;
  }

  async function showClusters(map, part, status) {
    const { places, list, latitude, longitude } = part.dataset;
    const listOf = (box) => {
      const [down, up] = [Math.floor, Math.ceil].map((round) => (degrees) => (round(degrees * 1e6) / 1e6).toFixed(6));
      const address = new URL(list, location);
      for (const [name, least, most] of [[latitude, box.getSouth(), box.getNorth()], [longitude, box.getWest(), box.getEast()]]) {
        const [low, high] = [`is.${name}.min`, `is.${name}.max`];
        const given = (bound, otherwise) => Number(address.searchParams.get(bound) ?? otherwise) || otherwise;
        address.searchParams.set(low, down(Math.max(least, given(low, -180))));
        address.searchParams.set(high, up(Math.min(most, given(high, 180))));
      }
      return address;
    };
    const marker = ({ count, box, key, title, link, ...at }) => {
      const popup = element("div", {});
      if (count === 1) {
        popup.append(element("a", { href: link, textContent: title }), element("small", { textContent: title === key ? "" : key }));
        return pin(at, "", title, 16).bindPopup(popup);
      }
      const cluster = pin(at, short(count), `${grouped(count)} here`, 22 + 3 * Math.log10(count), "cluster");
      const isOneSpot = map.getZoom() >= NEAREST_ZOOM || box.getSouthWest().equals(box.getNorthEast());
      popup.append(element("a", { href: listOf(box), textContent: `List these ${grouped(count)}` }));
      if (isOneSpot) return cluster.bindPopup(popup);
      const zoomIn = () => map.setView(box.getCenter(), Math.max(map.getZoom() + 1, map.getBoundsZoom(box, false, [80, 80])));
      return cluster.on("click", zoomIn).on("keypress", ({ originalEvent }) => originalEvent.key === "Enter" && zoomIn());
    };

    const all = await json(places);
    if (!all.count) return (status.textContent = "None of these has coordinates."), (part.ariaBusy = "false");
    // One place near a pole would shrink the world to a stamp, so a view of much of it leaves the poles out.
    const [south, north] = all.north - all.south > 100 ? [Math.max(all.south, -50), Math.min(all.north, 68)] : [all.south, all.north];
    map.fitBounds([[south, all.west], [north, all.east]], { maxZoom: all.count > 1 ? 16 : 6, padding: [24, 24], animate: false });
    const [pins, inView] = [L.layerGroup().addTo(map), status.nextElementSibling];
    let asking;
    async function refresh() {
      asking?.abort();
      const { signal } = (asking = new AbortController());
      const view = map.getBounds();
      const box = [view.getSouth(), view.getWest(), view.getNorth(), view.getEast(), map.getZoom()];
      part.ariaBusy = "true";
      try {
        const { clusters } = await json(`${places}&box=${box}`, signal);
        const shown = clusters.reduce((sum, { count }) => sum + count, 0);
        if (pins.getLayers().some((each) => each.getElement() === document.activeElement)) part.focus();
        pins.clearLayers();
        for (const cluster of joined(map, clusters)) marker(cluster).addTo(pins);
        status.textContent = `${grouped(shown)} in view, of ${grouped(all.count)} with coordinates`;
        Object.assign(inView, { href: listOf(view), hidden: !shown });
      } catch {
        if (signal.aborted) return;
        status.textContent = "This could not be fetched. Load the page again.";
      }
      part.ariaBusy = "false";
    }
    map.on("moveend", refresh);
    await refresh();
  }

  async function draw(part) {
    const { tiles, credit } = JSON.parse(part.dataset.map);
    const status = part.parentElement.querySelector("[role=status]");
    try {
      await loadLibrary();
      L.Popup.mergeOptions({ autoPan: false, closeButton: false }); // Panning would fetch new pins, and close it.
      // A small map leaves the wheel, and a phone's one finger, to the page.
      const isLarge = "places" in part.dataset;
      const options = { scrollWheelZoom: isLarge, dragging: isLarge || !L.Browser.mobile, maxBounds: [[-88, -240], [88, 240]] };
      const map = L.map(part, { ...options, zoomSnap: 0.25, minZoom: 0, maxZoom: NEAREST_ZOOM }).setView([30, 0], 1);
      map.attributionControl.setPrefix(false);
      L.control.scale({ imperial: false }).addTo(map);
      const attribution = element("span", { textContent: credit }).innerHTML;
      if (tiles) L.tileLayer(tiles, { attribution, noWrap: true, referrerPolicy: "strict-origin" }).addTo(map);
      await Promise.all([isLarge ? showClusters(map, part, status) : showPoints(map, part, tiles), tiles || drawOutlines(map)]);
    } catch {
      status.textContent = "The map could not be fetched. Load the page again.";
    }
  }

  const watcher = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      watcher.unobserve(target);
      draw(target);
    }
  });
  htmx.onLoad((content) => content.querySelectorAll("[data-map]").forEach((part) => watcher.observe(part)));
}
