import { render } from "preact";
import { Report, type ReportData } from "./dashboards/Report";
import "./styles/base.css";
import "./styles/widgets.css";
import "./styles/charts.css";
import "./styles/dashboard.css";

const data = JSON.parse(document.getElementById("report")?.textContent ?? "") as ReportData;
render(<Report {...data} />, document.body.appendChild(document.createElement("div")));
