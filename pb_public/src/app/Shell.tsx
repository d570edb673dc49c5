import "./Shell.css";
import { ChevronDown, House, LogOut, Monitor, Moon, Sun } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link, useLocation } from "wouter";
import { userName } from "@/api/people";
import { useRealtime } from "@/api/realtime";
import { signOut, useSessionRenewal, useUser } from "@/api/session";
import type { User } from "@/api/types";
import { PaletteButton } from "@/features/palette/PaletteButton";
import { Button } from "@/ui/Button";
import { DialogHost } from "@/ui/Dialog";
import { Menu } from "@/ui/Menu";
import { Badge } from "@/ui/Status";
import { Banner, KeyErrorBanner, NoticeBanner } from "./Banners";
import { ErrorBoundary } from "./ErrorBoundary";
import { routes } from "./routes";
import { chooseTheme, storedTheme, type Theme } from "./theme";

/** The pages that the user is offered in the navigation bar or the user menu. */
function pagesIn(place: "tab" | "menu", user: User) {
  return routes.flatMap((route) => {
    const entry = route[place];
    return entry && (!route.adminOnly || user.role === "admin")
      ? { href: route.path, ...entry }
      : [];
  });
}

/** The frame around every page behind sign-in. */
export function Shell({ children }: { children: ReactNode }) {
  const [location] = useLocation();
  const connected = useRealtime();
  useSessionRenewal();
  const user = useUser();
  const home = { href: "/", label: "Home", icon: House };
  const pages = [home, ...pagesIn("tab", user), ...pagesIn("menu", user)];

  return (
    <>
      <a className="skip-link" href="#content">
        Skip to content
      </a>
      <NoticeBanner />
      <header className="shell-header">
        <div className="shell-bar">
          <Link href="/" className="brand">
            <img src="/logo.svg" alt="" />
            Talos Manager
          </Link>
          <Navigation location={location} />
          <div className="shell-menus">
            <DialogHost>
              <PaletteButton pages={pages} />
            </DialogHost>
            <ThemeMenu />
            <AccountMenu />
          </div>
        </div>
      </header>
      <KeyErrorBanner />
      {!connected && (
        <Banner tone="warning" label="Connection">
          Live updates are interrupted, so this page may be out of date. Reconnecting…
        </Banner>
      )}
      <main id="content" className="shell-content" tabIndex={-1}>
        {/* Keyed by page, so that leaving one closes its dialog and forgets its failure. */}
        <ErrorBoundary key={location.split("/", 3).join("/")}>
          <DialogHost>{children}</DialogHost>
        </ErrorBoundary>
      </main>
    </>
  );
}

function Navigation({ location }: { location: string }) {
  return (
    <nav className="shell-tabs" aria-label="Main">
      {pagesIn("tab", useUser()).map(({ href, label, icon: Icon }) => (
        <Link
          key={href}
          href={href}
          aria-current={`${location}/`.startsWith(`${href}/`) ? "page" : undefined}
        >
          <Icon />
          {label}
        </Link>
      ))}
    </nav>
  );
}

const themes = {
  system: { label: "Follow the system", icon: Monitor },
  light: { label: "Light", icon: Sun },
  dark: { label: "Dark", icon: Moon },
};

function ThemeMenu() {
  const [current, setCurrent] = useState(storedTheme);
  const items = (Object.keys(themes) as Theme[]).map((theme) => ({
    ...themes[theme],
    onSelect: () => {
      chooseTheme(theme);
      setCurrent(theme);
    },
  }));
  return (
    <Menu
      label={`Theme: ${current}`}
      trigger={<Button variant="ghost" icon={themes[current].icon} />}
      items={items}
    />
  );
}

function AccountMenu() {
  const user = useUser();
  const name = userName(user);
  const [, navigate] = useLocation();
  const pages = pagesIn("menu", user).map((page) => ({
    ...page,
    onSelect: () => navigate(page.href),
  }));
  return (
    <Menu
      label={`Account: ${name}`}
      trigger={
        <Button variant="ghost">
          <span className="avatar" data-tone="info" data-initial={[...name][0]} />
          <span className="account-name">{name}</span>
          <ChevronDown />
        </Button>
      }
      heading={
        <div className="row">
          {user.email} <Badge>{user.role}</Badge>
        </div>
      }
      items={[...pages, { label: "Sign out", icon: LogOut, onSelect: signOut }]}
    />
  );
}
