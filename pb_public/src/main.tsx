import "./ui/theme.css";
import "./ui/base.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { queryClient } from "./api/client";
import { App } from "./app/App";
import { applyTheme, storedTheme } from "./app/theme";
import { Toasts } from "./ui/Toast";

applyTheme(storedTheme());

const root = document.getElementById("root");
if (!root) throw new Error("index.html has no #root");

createRoot(root).render(
  <QueryClientProvider client={queryClient}>
    <App />
    <Toasts />
  </QueryClientProvider>,
);
